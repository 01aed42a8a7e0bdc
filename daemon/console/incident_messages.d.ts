// As messages.d.ts, for incidents, activities, alerts and indicators.
declare namespace v1 {
  type Severity = "info" | "low" | "medium" | "high";
  type IncidentState = "open" | "confirmed" | "dismissed" | "closed";
  interface FindingEvidence {
    servers: number;
    ports: number;
    other_hosts?: number;
    gaps: number[];
  }
  interface Finding {
    kind: string;
    peer?: string;
    port?: number;
    proto?: number;
    name?: string;
    flows: number;
    first_seen: Time;
    last_seen: Time;
    summary: string;
    severity: Severity;
    sensor?: string;
    evidence?: FindingEvidence;
    peer_owner?: string;
    technique?: string;
    indicator?: string;
    indicator_source?: string;
  }
  interface Incident {
    id: number;
    host: string;
    severity: Severity;
    state: IncidentState;
    opened: Time;
    raised?: Time;
    last_seen: Time;
    findings: Finding[];
    host_name?: string;
    owner?: string;
    notes: { time: Time; author: string; action: string; text: string }[];
  }
  interface Activity {
    id: string;
    host: string;
    peer?: string;
    port?: number;
    proto?: number;
    name?: string;
    flows: number;
    bytes: number;
    bytes_up: number;
    failed_flows: number;
    first_seen: Time;
    last_seen: Time;
    answer?: Label;
    direction: "outbound" | "inbound" | "internal" | "transit";
    summary: string;
    other_hosts?: number;
    gaps: number[];
    host_name?: string;
    peer_owner?: string;
  }
  interface ActivityHour {
    start: Time;
    flows: number;
    failed_flows: number;
    bytes: number;
    bytes_up: number;
  }

  interface Alert {
    id: number;
    grouping: "source" | "destination" | "time";
    flows: number;
    start: Time;
    end: Time;
    dest_hosts: number;
    dest_ports: number;
    flow: Flow;
    verdict?: Verdict;
    incident?: { id: number; severity: Severity; finding: Finding };
    label: Label;
    features: { name: string; number?: number; text?: string; weight: number }[];
    sensor?: string;
  }
  interface IndicatorList {
    id: number;
    source: string;
    addresses: number;
    networks: number;
    domains: number;
    author: string;
    import_time: Time;
    expire_time: Time;
    in_force: boolean;
    matches?: Record<"findings" | "incidents" | "confirmed" | "dismissed", number> & {
      incident_ids: number[];
    };
  }
  interface Suppression {
    id: number;
    src: string;
    dest: string;
    dest_port?: number;
    kind: string;
    expire_time: Time;
    reason: string;
    author: string;
  }
}
