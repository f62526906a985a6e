/** As Node, Go and Python report macOS's refusal to let a sandboxed process listen. */
const REFUSED = /\b(listen|bind) EPERM\b|\bbind: operation not permitted|\.bind\(.*(\n.*){0,3}\[Errno 1\] /i;

export const wantsLocalPorts = ({ output }: { output: string }) => REFUSED.test(output);

export const LOCAL_PORTS_RISK =
  "On macOS that lets the model's commands and the code under test reach every port on this machine, Temporal's included, and accept connections from the network.";

export function offerLocalPorts(file: string): string {
  return `To let the tests listen, put "allow_local_ports: true" in ${file}. ${LOCAL_PORTS_RISK}`;
}

/** What a user must be told of these tasks, before and after a run. */
export function localPortsNotices(tasks: { name: string; allow_local_ports?: true | undefined }[]): string[] {
  const names = tasks.filter((task) => task.allow_local_ports).map(({ name }) => name);
  if (names.length === 0) return [];
  const which = names.length > 3 ? `${names.length} tasks` : names.join(', ');
  return [`allow_local_ports is set for ${which}. ${LOCAL_PORTS_RISK}`];
}
