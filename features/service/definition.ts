/** `worker` runs `serve` or `worker`; `tunnel` is the SSH link that a joining worker may need. */
export const SERVICES = ['worker', 'tunnel'] as const;
export type ServiceName = (typeof SERVICES)[number];

export interface Service {
  name: ServiceName;
  command: string[];
  logPath: string;
  /** For launchd, which would use `/`. The sandbox then forbids names such as .vscode in every folder. */
  workingDir: string;
}

const RESTART_SECONDS = 10;
/** Time for a worker to end its client and its server before the manager kills it. */
const STOP_SECONDS = 30;

export const launchdLabel = (name: ServiceName) => `effort-calibrator.${name}`;
export const systemdUnit = (name: ServiceName) => `effort-calibrator-${name}.service`;

export function renderPlist({ name, command, logPath, workingDir }: Service): string {
  const string = (text: string) =>
    `<string>${text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)}</string>`;
  // Interactive, because launchd slows other jobs down, and a trial's time is a measurement.
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(launchdLabel(name))}
  <key>ProgramArguments</key>
  <array>
${command.map((word) => `    ${string(word)}`).join('\n')}
  </array>
  <key>WorkingDirectory</key>${string(workingDir)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>${RESTART_SECONDS}</integer>
  <key>ExitTimeOut</key><integer>${STOP_SECONDS}</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardOutPath</key>${string(logPath)}
  <key>StandardErrorPath</key>${string(logPath)}
</dict>
</plist>
`;
}

export function renderUnit({ name, command, logPath }: Service): string {
  const literal = (text: string) => text.replaceAll('%', '%%');
  // systemd reads JSON's string escapes, and would expand a single $.
  const word = (text: string) => literal(JSON.stringify(text)).replaceAll('$', () => '$$');
  return `[Unit]
Description=effort-calibrator ${name}
StartLimitIntervalSec=0

[Service]
ExecStart=${command.map(word).join(' ')}
Restart=always
RestartSec=${RESTART_SECONDS}
KillMode=mixed
TimeoutStopSec=${STOP_SECONDS}
StandardOutput=append:${literal(logPath)}
StandardError=inherit

[Install]
WantedBy=default.target
`;
}
