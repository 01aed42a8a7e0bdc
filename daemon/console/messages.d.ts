// The fields of proto/driftgate/v1 that the console reads, as the HTTP API gives them. Only the type
// checker reads this file.
declare namespace v1 {
  /** RFC 3339, in UTC. */
  type Time = string;
  type Answer = "benign" | "attack" | "unsure";
  type Label = Answer | "unspecified";
  type Purpose = "probe" | "training" | "health";

  interface Caller {
    name: string;
    role: "viewer" | "sensor" | "analyst" | "operator";
  }
  interface Actor {
    name: string;
    reason: string;
  }

  interface FeatureSchema {
    feature_set: string;
    numbers: string[];
    texts: string[];
  }
  interface Flow {
    src_ip?: string;
    src_port?: number;
    dest_ip?: string;
    dest_port?: number;
    proto?: number;
    start?: Time;
    end?: Time;
    packets_fwd?: number;
    packets_bwd?: number;
    bytes_fwd?: number;
    bytes_bwd?: number;
    community_id?: string;
    source_id?: string;
    numbers: number[];
    texts: string[];
  }
  interface Verdict {
    flow_id: string;
    score: number;
    model_version: number;
  }
  interface FlowEntry {
    flow: Flow;
    verdict: Verdict;
    label: Label;
    author: string;
  }

  interface LabelRequest {
    flow_id: string;
    purpose: Purpose;
    flow: Flow;
    proposal_id: number;
    activity?: Activity;
    asked_again?: string;
  }
  type Scope = "flow" | "activity" | "peer" | "name";
  /** The API's `Answer`. */
  interface ActivityAnswer {
    id: number;
    activity: Activity;
    label: Answer;
    scope: Scope;
    author: string;
    create_time: Time;
    state: "in_force" | "doubted" | "replaced" | "retracted" | "lapsed";
    why: string;
    incident_id?: number;
  }
  interface LearningStatus {
    model_version: number;
    attack_answers: number;
    benign_answers: number;
    waiting_for: string;
    last_outcome: string;
    enabled: boolean;
    awaits_approval: boolean;
  }
  interface Teamwork {
    holds: { analyst: string; request: LabelRequest; expire_time: Time }[];
    disagreements: Disagreement[];
    is_open: boolean;
  }
  interface Disagreement {
    flow_id: string;
    flow: Flow;
    opinions: { analyst: string; label: Answer; time: Time }[];
  }
  interface Contributor {
    analyst: string;
    answers: number;
  }
  interface Contributors {
    training: Contributor[];
    probe: Contributor[];
  }
  interface LabelProgress {
    needed: number;
    requested: number;
    answered: number;
  }
  interface LabelRule {
    id: number;
    label: Label;
    src: string[];
    dest: string[];
    src_ports: string[];
    dest_ports: string[];
    proto?: number;
    from?: Time;
    until?: Time;
    signature_ids: number[];
    note: string;
    author: string;
    create_time: Time;
    retract_time?: Time;
    retracted_by: string;
    flows: number;
  }
  interface Retraction {
    labels: number;
    includes_incumbent: boolean;
  }

  interface ClassEvidence {
    rows: number;
    distinct_vectors: number;
    fresh_rows: number;
  }
  interface Manifest {
    learner: string;
    own_preprocessing: boolean;
    benign?: ClassEvidence;
    attack?: ClassEvidence;
    fresh_share: number;
    earliest?: Time;
    latest?: Time;
    label_sources: { source: string; rows: number }[];
    validation_balanced_accuracy?: number;
  }
  interface ModelInfo {
    version: number;
    checksum: string;
    create_time: Time;
    proposal_id: number;
    manifest: Manifest;
    size_bytes: number;
    serving: boolean;
  }

  interface DriftReading {
    score: number;
    threshold: number;
    alarm: boolean;
    moved_features: { name: string; distance: number }[];
  }
  interface WindowSummary {
    number: number;
    start: Time;
    end: Time;
    flows: number;
    alerts: number;
    incumbent_version: number;
    drift?: DriftReading;
    precision?: number;
    recall?: number;
  }
  interface TimelineMark {
    window: number;
    time?: Time;
    proposal_id: number;
    challenger_version: number;
    state: "collecting" | "committed" | "rolled_back";
  }
  interface Timeline {
    points: WindowSummary[];
    marks: TimelineMark[];
  }

  type OpenState = "collecting" | "training" | "probing" | "awaiting_approval";
  type ProposalState = OpenState | "committed" | "rejected" | "expired" | "rolled_back";
  interface Decision {
    ruling: "undecided" | "commit" | "reject" | "refer";
    reason: string;
    benign: number;
    attack: number;
    unsure: number;
    incumbent_accuracy?: number;
    challenger_accuracy?: number;
    lower_bound?: number;
    upper_bound?: number;
    p_value?: number;
    certified: boolean;
    gain?: number;
    gain_standard_error?: number;
    gain_e_value?: number;
    vetoed: boolean;
  }
  interface ContestedProbe {
    compared: number;
    challenger_only?: { flows: number };
    incumbent_only?: { flows: number };
  }
  interface Probation {
    state: "running" | "kept" | "rolled_back";
    contested?: ContestedProbe;
    labels?: LabelProgress;
    decision?: Decision;
    deadline?: Time;
    outcome: string;
  }
  interface Audit {
    incumbent: Manifest;
    challenger: Manifest;
    comparable: boolean;
    findings: string[];
    probe_vectors_in_incumbent: number;
    probe_vectors_in_challenger: number;
  }
  interface Proposal {
    id: number;
    state: ProposalState;
    trigger: string;
    policy: string;
    incumbent_version: number;
    challenger_version: number;
    create_time: Time;
    deadline?: Time;
    close_time?: Time;
    drift?: DriftReading;
    check_labels?: LabelProgress;
    training_labels?: LabelProgress;
    probe_labels?: LabelProgress;
    audit?: Audit;
    decision?: Decision;
    outcome: string;
    opened_by?: Actor;
    closed_by?: Actor;
    probe?: { alpha?: number; contested?: ContestedProbe };
    probation?: Probation;
  }
  interface ActionResult {
    incumbent_version: number;
  }

  interface Estimate {
    value: number;
    low: number;
    high: number;
  }
  interface SourceStatus {
    kind: string;
    name: string;
    state: string;
    problem: string;
    flows: number;
    flows_per_second: number;
    last_flow_time?: Time;
    skipped: { reason: string; count: number }[];
  }
  interface SensorStatus {
    name: string;
    in_contact: boolean;
    last_contact_time?: Time;
    canary: boolean;
    report?: {
      model_version: number;
      flows: number;
      flows_per_second: number;
      lag_seconds?: number;
      spool?: { windows: number; lost_windows: number };
      refusal: string;
      problem: string;
    };
    received?: { refusal: string };
    drift?: { alarm: boolean };
  }
  interface FleetStatus {
    name: string;
    problem: string;
    sensors: SensorStatus[];
    totals?: { sensors: number; in_trouble: number; flows_per_second: number };
    rollout?: { version: number; previous_version: number; waiting_for: string };
  }
  interface DaemonStatus {
    state: OpenState | "no_model" | "monitoring" | "frozen" | "scoring";
    role: "standalone" | "sensor" | "coordinator";
    fleet?: FleetStatus;
    waiting_for: string;
    wait_seconds?: number;
    incumbent?: ModelInfo;
    schema?: FeatureSchema;
    policy: string;
    frozen: boolean;
    flows: number;
    alerts: number;
    windows: number;
    labels: number;
    open_label_requests: number;
    monitor?: { name: string; saturated: boolean };
    proposal?: Proposal;
    on_probation?: Proposal;
    health?: { precision?: Estimate; recall?: Estimate };
    windows_lost: number;
    store_error: string;
    release: string;
    sources: SourceStatus[];
    problems: { cause: string; message: string; advice: string }[];
    learning?: LearningStatus;
    incidents?: Record<Severity, number>;
    detection?: Record<`${"outbound" | "inbound" | "internal" | "transit"}_flows`, number>;
  }

  /** The items of each paged list, by the key that its reply has them under. */
  interface Lists {
    activities: Activity;
    alerts: Alert;
    answers: ActivityAnswer;
    lists: IndicatorList;
    incidents: Incident;
    flows: FlowEntry;
    models: ModelInfo;
    proposals: Proposal;
    requests: LabelRequest;
    rules: LabelRule;
    suppressions: Suppression;
  }
}
