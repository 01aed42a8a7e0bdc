"""Synthetic variants of each kind of intrusion, and benign look-alikes, each on a host of its own.

They follow how attackers' tools and ordinary software behave, and no detector's thresholds.
`python3 intrusions.py FOLDER [SEED]` writes them as Zeek logs and lists them.
"""

import sys
from collections import namedtuple

import look_alikes
from zeek_site import CONTROLLER, DAY, END, HOME, HOUR, MB, MINUTE, Site, home_address

BENIGN = "benign"
Variant = namedtuple("Variant", "name host kind")


def sweep(host, port, targets, gap, answered=0.08, state="S0", proto="tcp"):
    probe = 0 if proto == "tcp" else 56
    for at, target in zip(host.times(gap, 0.5), targets):
        if host.draw.random() < answered:
            host.connect(at, target, port, probe, probe, 0.002, proto=proto,
                         state="RSTO" if proto == "tcp" else "SF")
        else:
            host.fail(at, target, port, state, proto=proto, sent=probe)


def subnet(host, count=253):
    return [host.neighbour(number) for number in host.draw.sample(range(253), count)]


def port_scan(host, count, gap, state="REJ", proto="tcp", peer=None, inbound=False):
    """The usual ports and then others, in random order. Three are open."""
    usual = [21, 22, 23, 25, 53, 80, 110, 135, 139, 143, 443, 445, 1433, 3306, 3389, 5900, 8080]
    ports = usual + host.draw.sample(range(1024, 20000), count - len(usual))
    host.draw.shuffle(ports)
    for at, port in zip(host.times(gap, 0.5), ports):
        is_open = proto == "tcp" and port in (22, 80, 443)
        host.fail(at, peer or host.neighbour(5), port, "RSTO" if is_open else state, proto=proto,
                  inbound=inbound, sent=0 if proto == "tcp" else 8)


def syn_flood(host, count, rate, forged=False):
    """Against an outside server or, from forged sources, against the host."""
    victim = host.outside()
    for at in host.times(1 / rate, 0.9, count=count):
        host.fail(at, host.outside() if forged else victim, 443, inbound=forged)


def udp_flood(host, port, flows, packets, size, seconds, gap):
    victim = host.outside()
    for at in host.times(gap, 0.1, count=flows):
        host.fail(at, victim, port or host.draw.randrange(1024, 65536), seconds=seconds,
                  proto="udp", sent=packets * size, packets=(packets, 0))


def http_flood(host):
    for at in host.times(0.02, 0.9, count=3000):
        host.visit(at, "shop.victim.example", 420, host.about(600, 0.05), 0.1, port=80)


def guessing(host, port, count, gap, sent, received, peers, inbound=False, succeeds=False):
    for number, at in enumerate(host.times(gap, 0.5, count=count)):
        peer = peers[number % len(peers)]
        host.connect(at, peer, port, host.about(sent, 0.02), received, host.about(3),
                     inbound=inbound, state="RSTO" if port in (445, 3389) else "SF")
    if succeeds:
        host.connect(at + 20, peer, port, 80e3, 700e3, 20 * MINUTE, inbound=inbound)


def beacon(host, times, name=None, port=443, padding=0, addresses=1, **options):
    """Check-ins, of which a few fetch a task or return a result."""
    peer = host.outside()
    for at in times:
        sent = 900 + host.draw.uniform(0, padding)
        received = 1900 + host.draw.uniform(0, padding)
        if options.get("proto"):
            sent, received = sent / 10, received / 20
        elif host.draw.random() < 0.04:
            sent, received = sent * host.about(8, 1), received * host.about(8, 1)
        if name:
            host.visit(at, name, sent, received, host.about(0.3), port, addresses, 5 * MINUTE)
        else:
            host.connect(at, peer, port, sent, received, host.about(0.3), **options)


def with_sleep_hours(host):
    return (at for at in host.times(90, 0.2) if at % DAY < 12 * HOUR or 15 < at % DAY / HOUR < 18)


def in_bursts(host):
    for start in host.times(30 * MINUTE, 0.2):
        yield from host.times(4, 0.3, start=start, count=host.draw.randint(5, 15))


def with_backoff(host):
    gaps = (min(5 * 2**attempt, 15 * MINUTE) for attempt in range(1000))
    return host.times(lambda: next(gaps))


def retrying(host, times, port, servers=1, state="S0", name=None):
    peers = [host.outside() for _ in range(servers)]
    for number, at in enumerate(times):
        peer = host.resolve(at, name, 5, 5 * MINUTE) if name else peers[number % servers]
        host.fail(at, peer, port, state, 3.01 if state == "S0" else 0.05)


def long_connection(host, port, hours, sent, received, sessions=1, name=None, **options):
    peer = host.resolve(host.start, name) if name else host.outside()
    at = host.start
    for _ in range(sessions):
        seconds = host.about(hours * HOUR, 0.1)
        host.connect(at, peer, port, host.about(sent), host.about(received), seconds, name=name,
                     **options)
        at += seconds + 10
        if at >= END:
            break


def upload(host, megabytes, parts, gap, port=443, name=None, addresses=1, **options):
    peer, size = host.outside(), megabytes * MB / parts
    for at in host.times(gap, 0.3, count=parts):
        sizes = host.about(size, 0.05), 5000 + size / 2000
        if options.get("inbound"):
            sizes = sizes[::-1]
        if name:
            host.visit(at, name, *sizes, 1 + size / MB, port, addresses, MINUTE)
        else:
            host.connect(at, peer, port, *sizes, 1 + size / MB, **options)


# The steps of a way into a neighbour: port, bytes sent, bytes received, seconds.
PSEXEC = [(445, 420e3, 12e3, 40), (135, 330, 280, 12), (49668, 3800, 1900, 12)]
WMI = [(135, 1900, 1500, 20), (49667, 24e3, 140e3, 90)]
WINRM = [(5985, 9e3, 6e3, 2), (5985, 70e3, 260e3, 240)]
RDP = [(3389, 1800, 2100, 4), (3389, 900e3, 14e6, 25 * MINUTE)]
SSH = [(22, 3e6, 9e3, 4), (22, 14e3, 90e3, 300)]


def lateral(host, steps, targets, gap):
    for start, target in zip(host.times(gap, 0.5), subnet(host, targets)):
        host.connect(start - 0.1, host.server(CONTROLLER), 88, 1700, 1800, 0.01)
        for step, (port, sent, received, seconds) in enumerate(steps):
            host.connect(start + 5 * step, target, port, host.about(sent), host.about(received),
                         host.about(seconds))


HEX, BASE32 = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz234567"


def dns_tunnel(host, domain, kind, length, gap, count, alphabet=HEX, direct=False, answered=True,
               logged=True):
    resolver = host.outside() if direct else None
    for at in host.times(gap, 0.5, count=count):
        data = host.encoded(host.draw.randint(length * 2 // 3, length), alphabet)
        labels = [data[start:start + 63] for start in range(0, len(data), 63)]
        reply = host.encoded(host.draw.randint(18, 60 if kind == "CNAME" else 200), alphabet)
        answers = {"TXT": f"TXT {len(reply)} {reply}", "CNAME": f"{reply}.{domain}", "NULL": reply}
        answer = answers.get(kind) or host.outside()
        host.ask(at, ".".join([*labels, domain]), answer if answered else None, kind, resolver,
                 logged)


# A name that has "ipv6" in it runs on an IPv6 host, and one that has "inbound" on a server.
INTRUSIONS = {
    "sweep": {
        "smb-fast": lambda h: sweep(h, 445, subnet(h), 0.02),
        "ssh-every-two-minutes": lambda h: sweep(h, 22, subnet(h), 2 * MINUTE),
        "rdp-refused-by-live-hosts": lambda h: sweep(h, 3389, subnet(h, 120), 3, 0.3, "REJ"),
        "ping": lambda h: sweep(h, 0, subnet(h), 0.1, 0.2, proto="icmp"),
        "snmp-across-subnets": lambda h: sweep(
            h, 161, [home_address(1024 + n, 1) for n in range(200)], 1, proto="udp"),
        "telnet-worm": lambda h: sweep(h, 23, [h.outside() for _ in range(1500)], 0.3, 0.01),
        "ipv6-low-addresses": lambda h: sweep(h, 22, subnet(h), 0.5),
    },
    "port-scan": {
        "syn-1000-ports": lambda h: port_scan(h, 1000, 0.003),
        "filtered": lambda h: port_scan(h, 300, 0.4, "S0"),
        "every-15-seconds": lambda h: port_scan(h, 100, 15),
        "every-five-minutes": lambda h: port_scan(h, 100, 5 * MINUTE),
        "udp": lambda h: port_scan(h, 200, 1, "S0", "udp"),
        "outside-target": lambda h: port_scan(h, 500, 0.05, "S0", peer=h.outside()),
        "ipv6": lambda h: port_scan(h, 300, 0.05),
    },
    "flood": {
        "syn": lambda h: syn_flood(h, 3000, 200),
        "udp-one-flow": lambda h: udp_flood(h, 80, 1, 400_000, 512, 60, 1),
        "udp-random-ports": lambda h: udp_flood(h, None, 2000, 20, 1024, 0.5, 0.02),
        "udp-pulses": lambda h: udp_flood(h, 27015, 10, 30_000, 900, 5, 5 * MINUTE),
        "http-answered": http_flood,
        "inbound-forged-sources": lambda h: syn_flood(h, 5000, 300, forged=True),
        "ipv6-syn": lambda h: syn_flood(h, 2000, 40),
    },
    "guessing": {
        "ssh-neighbour": lambda h: guessing(h, 22, 200, 2, 1300, 1900, subnet(h, 1)),
        "ssh-every-three-minutes": lambda h: guessing(h, 22, 150, 180, 1300, 1900, subnet(h, 1)),
        "ftp-outside": lambda h: guessing(h, 21, 300, 1.5, 45, 160, [h.outside()]),
        "smb-spray": lambda h: guessing(h, 445, 240, 6, 950, 900, subnet(h, 30)),
        "rdp-inbound-succeeds": lambda h: guessing(
            h, 3389, 300, 8, 1700, 2000, [h.outside()], inbound=True, succeeds=True),
        "ssh-inbound-botnet-succeeds": lambda h: guessing(
            h, 22, 400, 10, 1250, 1700, [h.outside() for _ in range(40)], True, True),
        "ipv6-database": lambda h: guessing(h, 1433, 250, 1, 520, 700, subnet(h, 1)),
    },
    "beacon": {
        "minute-no-jitter": lambda h: beacon(h, h.times(60, 0.001), "cdn.page-stats.example"),
        "half-jitter-padded": lambda h: beacon(
            h, h.times(120, 0.5), "api.ad-sync.example", padding=1500),
        "jitter-only-shortens": lambda h: beacon(
            h, h.times(lambda: 300 * h.draw.uniform(0.3, 1)), "img.news-feed.example", 80),
        "exponential-gaps": lambda h: beacon(h, h.times(h.poisson(90))),
        "sleep-hours": lambda h: beacon(h, with_sleep_hours(h), "login.doc-share.example"),
        "bursts": lambda h: beacon(h, in_bursts(h), port=8443),
        "half-hourly": lambda h: beacon(h, h.times(30 * MINUTE, 0.1)),
        "rotating-addresses": lambda h: beacon(
            h, h.times(75, 0.25), "edge.map-tiles.example", addresses=60),
        "udp": lambda h: beacon(h, h.times(100, 0.15), port=4500, proto="udp"),
        "icmp": lambda h: beacon(h, h.times(120, 0.2), port=0, proto="icmp", padding=3000),
        "inbound-web-shell": lambda h: beacon(h, h.times(45, 0.2), port=8081, inbound=True),
        "ipv6": lambda h: beacon(h, h.times(90, 0.3), "v6.font-cache.example"),
    },
    "retrying": {
        "irc": lambda h: retrying(h, h.times(20, 0.05), 6667),
        "refused": lambda h: retrying(h, h.times(5, 0.1, count=1000), 5552, state="REJ"),
        "backoff": lambda h: retrying(h, with_backoff(h), 8080),
        "fallback-list": lambda h: retrying(h, h.times(40, 0.3), 449, servers=8),
        "https-moving-name": lambda h: retrying(h, h.times(60, 0.3), 443, name="a.dyn-ip.example"),
        "ipv6-every-ten-minutes": lambda h: retrying(h, h.times(10 * MINUTE, 0.2), 7443),
    },
    "long-connection": {
        "reverse-shell": lambda h: long_connection(h, 4444, 9, 400e3, 25e3),
        "https-no-name": lambda h: long_connection(h, 443, 11, 3 * MB, 600e3),
        "named-websocket": lambda h: long_connection(h, 443, 20, 9 * MB, MB, name="x.pipe.example"),
        "reverse-ssh-tunnel": lambda h: long_connection(h, 22, 12, 40 * MB, 6 * MB),
        "reconnects-hourly": lambda h: long_connection(h, 1177, 1, 150e3, 8e3, sessions=12),
        "inbound-bind-shell": lambda h: long_connection(h, 50505, 8, 20e3, 900e3, inbound=True),
        "ipv6": lambda h: long_connection(h, 8443, 10, 2 * MB, 200e3),
    },
    "upload": {
        "one-sftp-session": lambda h: upload(h, 2000, 1, 1, port=22),
        "cloud-storage-parts": lambda h: upload(h, 3000, 60, 20, name="up.free-box.example"),
        "small-archive": lambda h: upload(h, 150, 1, 1, name="send.paste-bin.example"),
        "trickle": lambda h: upload(h, 600, 300, 2 * MINUTE),
        "rotating-addresses": lambda h: upload(h, 1000, 100, 90, 443, "s.blob-bay.example", 50),
        "quic": lambda h: upload(h, 900, 3, 10 * MINUTE, proto="udp"),
        "inbound-pull": lambda h: upload(h, 2500, 2, HOUR, port=8000, inbound=True),
        "ipv6": lambda h: upload(h, 800, 8, 3 * MINUTE, port=8443),
    },
    "lateral": {
        "psexec": lambda h: lateral(h, PSEXEC, 6, 2 * MINUTE),
        "wmi": lambda h: lateral(h, WMI, 4, 10 * MINUTE),
        "one-neighbour": lambda h: lateral(h, PSEXEC + WINRM, 1, 1),
        "rdp-hours-apart": lambda h: lateral(h, RDP, 4, 2 * HOUR),
        "ssh-stolen-key": lambda h: lateral(h, SSH, 8, MINUTE),
        "ipv6-winrm": lambda h: lateral(h, WINRM, 5, 5 * MINUTE),
    },
    "dns-tunnel": {
        "null-records": lambda h: dns_tunnel(h, "t.io-net.example", "NULL", 200, 0.2, 1500, BASE32),
        "hex-in-txt": lambda h: dns_tunnel(h, "c.cat-net.example", "TXT", 120, 1, 1000),
        "short-labels": lambda h: dns_tunnel(h, "img.ad-pixel.example", "A", 24, 5, 1000, BASE32),
        "every-two-minutes": lambda h: dns_tunnel(h, "ns.slow-net.example", "CNAME", 60, 120, 350),
        "never-answered": lambda h: dns_tunnel(h, "drip.example", "A", 100, 3, 600, answered=False),
        "direct-without-dns-log": lambda h: dns_tunnel(
            h, "d.raw-net.example", "TXT", 180, 0.5, 1500, direct=True, logged=False),
        "ipv6": lambda h: dns_tunnel(h, "q.six-net.example", "AAAA", 90, 2, 800, BASE32),
    },
}


def write_variants(folder, seed=1):
    site = Site(seed)
    for _ in range(20):
        site.add_host()
    variants = []
    for kind, stories in {**INTRUSIONS, BENIGN: look_alikes.STORIES}.items():
        for name, story in stories.items():
            server = "inbound" in name or name in look_alikes.UNATTENDED
            host = site.add_host(ipv6="ipv6" in name, person=not server)
            story(host)
            variants.append(Variant(name, host.address, kind))
    site.write(folder)
    return variants


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not all(seed.isdecimal() for seed in sys.argv[2:]):
        sys.exit("usage: intrusions.py FOLDER [SEED]")
    print(f"--home {HOME}")
    for variant in write_variants(sys.argv[1], *map(int, sys.argv[2:])):
        print(f"{variant.kind:16} {variant.name:30} {variant.host}")
