/** Said wherever a metered run is shown. */
export const METERED_NOTICE = 'METERED: this is real money, billed to your API key.';

/** What a run's costs are, to follow "It is" or "Costs are". */
export const costsAre = ({ metered }: { metered?: true | undefined }) =>
  metered
    ? "the client's estimate of real money, billed to your API key"
    : "the client's estimate, not a bill";
