// Numbers and flows as words.

export const UNKNOWN = "–";

const PROTOCOLS = new Map([
  [1, "ICMP"],
  [6, "TCP"],
  [17, "UDP"],
  [47, "GRE"],
  [50, "ESP"],
  [58, "ICMPv6"],
  [132, "SCTP"],
]);

const SERVICES = new Map([
  [21, "FTP"],
  [22, "SSH"],
  [23, "Telnet"],
  [25, "SMTP"],
  [53, "DNS"],
  [67, "DHCP"],
  [80, "HTTP"],
  [88, "Kerberos"],
  [110, "POP3"],
  [123, "NTP"],
  [135, "MS RPC"],
  [137, "NetBIOS"],
  [139, "NetBIOS"],
  [143, "IMAP"],
  [161, "SNMP"],
  [389, "LDAP"],
  [443, "HTTPS"],
  [445, "SMB"],
  [465, "SMTPS"],
  [514, "syslog"],
  [587, "SMTP"],
  [636, "LDAPS"],
  [853, "DNS over TLS"],
  [873, "rsync"],
  [993, "IMAPS"],
  [995, "POP3S"],
  [1433, "SQL Server"],
  [3306, "MySQL"],
  [3389, "RDP"],
  [5353, "mDNS"],
  [5432, "PostgreSQL"],
  [5900, "VNC"],
  [5985, "WinRM"],
  [6379, "Redis"],
  [8080, "HTTP"],
]);

/** @param {number | undefined} value */
export function count(value) {
  return value?.toLocaleString("en-US") ?? UNKNOWN;
}

/**
 * "1 flow", "2,048 flows".
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/**
 * Three significant digits, but never fewer than the whole part has.
 * @param {number | undefined} value
 */
export function decimal(value) {
  if (typeof value !== "number") return UNKNOWN;
  if (Math.abs(value) >= 1e12) return value.toExponential(1);
  return Math.abs(value) >= 100 ? count(Math.round(value)) : String(Number(value.toPrecision(3)));
}

/** @param {number} value */
export function signed(value) {
  return (value < 0 ? "−" : "+") + decimal(Math.abs(value));
}

/** @param {number | undefined} share */
export function percent(share) {
  if (share === undefined) return UNKNOWN;
  return `${Number(share < 0.01 ? (100 * share).toPrecision(2) : (100 * share).toFixed(1))}%`;
}

/** @param {number | undefined} size */
export function bytes(size) {
  if (size === undefined) return UNKNOWN;
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), units.length - 1);
  return `${decimal(size / 1000 ** power)} ${units[power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${decimal(1000 * seconds)} ms`;
  if (seconds < 120) return `${decimal(seconds)} s`;
  if (seconds < 2 * 3600) return counted(Math.round(seconds / 60), "minute");
  if (seconds < 48 * 3600) return counted(Math.round(seconds / 3600), "hour");
  return counted(Math.round(seconds / 86400), "day");
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * "Awaiting approval".
 * @param {string} value of an enum
 */
export function words(value) {
  return capital(value.replaceAll("_", " "));
}

/** @param {number} proto */
export function protocol(proto) {
  return PROTOCOLS.get(proto) ?? `protocol ${proto}`;
}

/**
 * Under other protocols the port fields hold something else, such as ICMP's type.
 * @param {{proto?: number}} flow
 */
export function hasPorts(flow) {
  return [undefined, 6, 17, 132].includes(flow.proto);
}

/**
 * "TCP 443 (HTTPS)". The name is what usually listens on that port: payloads are never read.
 * @param {{proto?: number, port?: number, dest_port?: number}} flow or an activity
 */
export function service(flow) {
  const { proto, dest_port: ofFlow, port = ofFlow } = flow;
  const name = proto === undefined ? undefined : protocol(proto);
  if (port === undefined || !hasPorts(flow)) return name ?? UNKNOWN;
  return `${name ?? "Port"} ${port}${SERVICES.has(port) ? ` (${SERVICES.get(port)})` : ""}`;
}
