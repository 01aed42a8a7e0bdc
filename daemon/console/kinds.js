// Each kind of finding in words: its name, and what to check before deciding.
import { words } from "./format.js";

/** @type {Record<string, [name: string, check: string] | undefined>} */
const KINDS = {
  answer: [
    "Answered as an attack",
    "Somebody on your team called this traffic an attack. If that was wrong, retract the answer under Decisions.",
  ],
  beacon: [
    "Beacon",
    "Malware checks in with its controller like this. So do updaters and monitoring agents: find out which program on the host makes these connections.",
  ],
  "dns-tunnel": [
    "DNS tunnel",
    "Data can be smuggled out in DNS names. Some security products look up file hashes this way: check who owns the domain.",
  ],
  flood: [
    "Flood",
    "This is what a denial-of-service attack looks like. Check for a load test or a broken client.",
  ],
  guessing: [
    "Password guessing",
    "Check the server's login records for failures, and above all for a success that followed them.",
  ],
  indicator: [
    "Listed peer",
    "The peer is on one of your lists of indicators. Check how old and how trusted the list is.",
  ],
  lateral: [
    "Lateral movement",
    "Intruders spread with the tools that administrators use. Ask whether an administrator was working from this host.",
  ],
  "long-connection": [
    "Long connection",
    "A remote shell stays open like this. So do VPNs and chat programs: find out who is at the other end.",
  ],
  model: [
    "Flagged by the model",
    "The model takes these flows for attacks, from what it has learnt of this site. Look at what else the host has done.",
  ],
  "port-scan": [
    "Port scan",
    "One machine tried many ports of another. Check whether it is your own vulnerability scanner.",
  ],
  probed: [
    "Probed from outside",
    "Every address on the Internet is probed like this. It needs nothing, unless the host should not be reachable.",
  ],
  retrying: [
    "Retrying a dead peer",
    "Malware keeps calling a controller that was taken down. So does software with an outdated setting.",
  ],
  signature: [
    "Signature",
    "One of Suricata's rules matched. Read the rule to see how specific it is.",
  ],
  sweep: [
    "Sweep",
    "Worms and bots look for victims like this. Check whether it is your own scanner or inventory tool.",
  ],
  upload: [
    "Large upload",
    "This may be stolen data leaving. Check whether the peer is a backup or file-sharing service that you use.",
  ],
};

/** @param {string} kind */
export function kindName(kind) {
  return KINDS[kind]?.[0] ?? words(kind);
}

/** @param {string} kind */
export function whatToCheck(kind) {
  return KINDS[kind]?.[1];
}
