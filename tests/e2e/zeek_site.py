"""Two days of a small synthetic site, written as Zeek logs. Times are seconds since its start."""

import random
from pathlib import Path

MINUTE, HOUR, DAY = 60, 3600, 86400
MB = 1_000_000
END = 2 * DAY
# Monday, 5 January 2026, in UTC.
ORIGIN = 1767571200
HOME = "10.0.0.0/8,fd5e:7a1c:90b2::/48"
# The last part of each server's address.
CONTROLLER, RESOLVER, FILES = 10, 11, 20

NAMING = "ts:time uid:string id.orig_h:addr id.orig_p:port id.resp_h:addr id.resp_p:port "
COLUMNS = {
    "conn": "proto:enum service:string duration:interval orig_bytes:count resp_bytes:count "
    "conn_state:string history:string orig_pkts:count orig_ip_bytes:count resp_pkts:count "
    "resp_ip_bytes:count",
    "dns": "proto:enum query:string qtype:count qtype_name:string rcode:count rcode_name:string "
    "answers:vector[string]",
    "ssl": "server_name:string established:bool",
    "http": "method:string host:string uri:string",
}
SERVICES = {21: "ftp", 22: "ssh", 53: "dns", 80: "http", 123: "ntp", 443: "ssl", 445: "smb"}
QUERY_TYPES = {"A": 1, "CNAME": 5, "NULL": 10, "TXT": 16, "AAAA": 28}
HISTORIES = {"SF": "ShADadFf", "S1": "ShADad", "RSTO": "ShADadR", "S0": "S", "REJ": "Sr"}


def home_address(subnet, number, ipv6=False):
    if ipv6:
        return f"fd5e:7a1c:90b2:{subnet + 1:x}::{number:x}"
    return f"10.{subnet // 256}.{subnet % 256}.{number}"


def packet_counts(proto, state, seconds, sent, received):
    out, back = -(-sent // 1400), -(-received // 1400)
    if proto != "tcp":
        return out, back
    if state in ("S0", "REJ"):
        return (3 if seconds > 1 else 1), int(state == "REJ")
    if not sent:
        return 2, 1
    # The handshake, the close, keep-alives, and an acknowledgement for every second segment.
    control = 3 + int(seconds // 120)
    return control + 1 + out + back // 2, control + back + out // 2


class Site:
    def __init__(self, seed):
        self.seed = seed
        self.rows = {log: [] for log in COLUMNS}
        self.hosts = 0

    def add_host(self, ipv6=False, person=True):
        """Each host has a subnet to itself, so that what it does there touches no other's story."""
        self.hosts += 1
        host = Host(self, self.hosts, ipv6)
        host.do_chores()
        if person:
            host.work()
        return host

    def write(self, folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for log, rows in self.rows.items():
            names, types = zip(*(column.split(":") for column in (NAMING + COLUMNS[log]).split()))
            with open(Path(folder) / f"{log}.log", "w") as file:
                file.write("#separator \\x09\n#set_separator\t,\n#unset_field\t-\n")
                for header in (("#path", log), ("#fields", *names), ("#types", *types)):
                    print(*header, sep="\t", file=file)
                file.writelines(row for _, row in sorted(rows))


class Host:
    def __init__(self, site, subnet, ipv6):
        self.site, self.subnet, self.ipv6 = site, subnet, ipv6
        self.address = home_address(subnet, 77, ipv6)
        self.draw = random.Random(f"{site.seed} {subnet}")
        # When an intrusion on it begins: on the second morning, so that it has a past.
        self.start = DAY + self.draw.uniform(8, 11) * HOUR
        self.cache = {}

    def server(self, number):
        return home_address(0, number, self.ipv6)

    def neighbour(self, number):
        """Numbers from 0 give the other addresses of its subnet."""
        return home_address(self.subnet, number + 1 + (number >= 76), self.ipv6)

    def outside(self, owner=None):
        """The address of `owner`, which is the same for every host, or else a new one."""
        bits = (random.Random(owner) if owner else self.draw).getrandbits(32)
        if self.ipv6:
            return f"2001:db8:{bits >> 16 | 1:x}::{bits & 0xFFFF | 1:x}"
        return f"198.{18 + bits % 2}.{bits >> 8 & 255}.{1 + (bits >> 16) % 254}"

    def about(self, median, sigma=0.3):
        return median * self.draw.lognormvariate(0, sigma)

    def encoded(self, length, alphabet="abcdefghijklmnopqrstuvwxyz234567"):
        return "".join(self.draw.choices(alphabet, k=length))

    def times(self, gap, jitter=0.0, start=None, until=END, count=None):
        """A timer from the intrusion's start. `gap` is in seconds, or a function that draws it."""
        now = self.start if start is None else start
        while now < until and count != 0:
            yield now
            now += gap() if callable(gap) else gap * self.draw.uniform(1 - jitter, 1 + jitter)
            count = count and count - 1

    def always(self, gap, jitter=0.01):
        return self.times(gap, jitter, start=self.draw.uniform(0, gap))

    def at_work(self, gap, jitter=0.0):
        for day in (0, DAY):
            arrives = day + self.draw.uniform(8, 9) * HOUR
            yield from self.times(gap, jitter, start=arrives, until=day + 17.5 * HOUR)

    def poisson(self, mean):
        return lambda: self.draw.expovariate(1 / mean)

    def connect(self, at, peer, port, sent=0, received=0, seconds=0.2, *, state="SF", proto="tcp",
                inbound=False, name=None, packets=None):
        """Logs a connection, and `name` as its TLS server name or HTTP host. Returns its tuple."""
        if at + seconds > END and state == "SF":
            share = max(END - at, 0.1) / seconds
            sent, received, seconds = sent * share, received * share, seconds * share
            state = "S1" if proto == "tcp" else state
        sent, received = int(sent), int(received)
        client, server = (peer, self.address) if inbound else (self.address, peer)
        source_port = self.draw.randrange(32768, 61000)
        history = HISTORIES[state] if proto == "tcp" else "Dd" if received else "D"
        if state == "RSTO" and not sent:
            # A SYN scan found an open port.
            history = "ShR"
        if proto == "icmp":
            source_port, state, history = 128 if self.ipv6 else 8, "OTH", "-"
        out, back = packets or packet_counts(proto, state, seconds, sent, received)
        header = (40 if self.ipv6 else 20) + (20 if proto == "tcp" else 8)
        uid = f"C{self.draw.getrandbits(64):016x}"
        naming = f"{ORIGIN + at:.6f}\t{uid}\t{client}\t{source_port}\t{server}\t{port}"
        service = SERVICES.get(port, "-") if received else "-"
        self.log("conn", at + seconds, naming, proto, service, f"{seconds:.6f}", sent, received,
                 state, history, out, sent + out * header, back, received + back * header)
        if name and port == 80:
            self.log("http", at, naming, "GET", name, "/")
        elif name:
            self.log("ssl", at, naming, name, "T")
        return naming

    def fail(self, at, peer, port, state="S0", seconds=0.001, **options):
        self.connect(at, peer, port, seconds=seconds, state=state, **options)

    def log(self, log, due, *fields):
        self.site.rows[log].append((due, "\t".join(map(str, fields)) + "\n"))

    def ask(self, at, name, answer=None, kind=None, resolver=None, logged=True):
        """A DNS lookup. Without an answer there is no such name."""
        kind = kind or ("AAAA" if self.ipv6 else "A")
        size = 18 + len(name)
        naming = self.connect(at, resolver or self.server(RESOLVER), 53, size,
                              size + (12 + len(answer) if answer else 64), 0.02, proto="udp")
        reply = (0, "NOERROR", answer) if answer else (3, "NXDOMAIN", "-")
        if logged:
            self.log("dns", at, naming, "udp", name, QUERY_TYPES[kind], kind, *reply)

    def resolve(self, at, name, addresses=1, ttl=HOUR):
        """One of the name's addresses, looked up again when the last answer has expired."""
        asked, address = self.cache.get(name, (END * 2, None))
        if not asked <= at < asked + ttl:
            address = self.outside(f"{name} {self.draw.randrange(addresses)}")
            self.ask(at - 0.03, name, address)
            self.cache[name] = at, address
        return address

    def visit(self, at, name, sent, received, seconds=0.3, port=443, addresses=1, ttl=HOUR):
        peer = self.resolve(at, name, addresses, ttl)
        self.connect(at, peer, port, sent, received, seconds, name=name)

    def do_chores(self):
        for at in self.always(HOUR):
            self.connect(at, self.server(CONTROLLER), 123, 48, 48, 0.001, proto="udp")
        for at in self.always(3 * HOUR, 0.2):
            self.visit(at, "check.updates.example", 1400, self.about(5000), addresses=4)

    def work(self):
        for at in self.at_work(self.poisson(15 * MINUTE)):
            site = f"www.site{int(2000 ** self.draw.random())}.example"
            self.visit(at, site, self.about(2500, 1), self.about(80e3, 1.5), self.about(10, 1))
        for at in self.at_work(20 * MINUTE, 0.01):
            self.visit(at, "mail.postbox.example", 1400, self.about(6000, 1), addresses=8)
        for at in self.at_work(self.poisson(2 * HOUR)):
            self.connect(at, self.server(CONTROLLER), 88, 1600, 1700, 0.01)
            self.connect(at + 0.1, self.server(FILES), 445, self.about(50e3, 1),
                         self.about(600e3, 1.5), self.about(60, 1))
