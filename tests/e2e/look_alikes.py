"""Synthetic benign hosts that resemble the intrusions of intrusions.py."""

from zeek_site import DAY, END, FILES, HOUR, MB, MINUTE


def ntp_pool(host):
    for server in range(4):
        for at in host.always(256):
            peer = host.resolve(at, f"{server}.pool.clocks.example", ttl=END)
            host.connect(at, peer, 123, 48, 48, 0.02, proto="udp")


def public_resolver(host):
    """A desktop that asks an outside resolver for one name every five minutes, and for others."""
    resolver = host.outside("public resolver")
    for at in host.always(5 * MINUTE):
        host.ask(at, "online.distro.example", host.outside("distro"), resolver=resolver)
        host.connect(at + 0.1, host.outside("distro"), 80, 87, 190, name="online.distro.example")
    for at in host.at_work(host.poisson(2 * MINUTE)):
        name = f"www.site{int(2000 ** host.draw.random())}.example"
        host.ask(at, name, host.outside(f"{name} 0"), resolver=resolver)


def recursing_resolver(host):
    for at in host.times(host.poisson(60), start=0):
        domain = f"site{int(5000 ** host.draw.random())}.example"
        host.connect(at, host.neighbour(host.draw.randrange(30)), 53, 40, 60, 0.05, proto="udp",
                     inbound=True)
        if host.draw.random() < 0.05:
            host.fail(at, host.outside(f"ns2.{domain}"), 53, proto="udp", sent=40)
        host.ask(at, f"www.{domain}", host.outside(f"www.{domain} 0"),
                 resolver=host.outside(f"ns.{domain}"))


def polling_web_application(host):
    for at in host.at_work(30, 0.02):
        news = host.about(20, 1) if host.draw.random() < 0.1 else 1
        host.visit(at, "app.ticket-board.example", host.about(1400, 0.05), 4800 * news)


def imap_polling(host):
    for at in host.always(5 * MINUTE):
        host.visit(at, "imap.small-isp.example", 900, host.about(6000, 0.8), 1.2, port=993)


def smart_device(host):
    host.visit(30, "link.lamp-maker.example", 400e3, 300e3, END, port=8883)
    for at in host.always(2 * MINUTE):
        host.visit(at, "status.lamp-maker.example", 1100, 4100, addresses=3)


def push_channel(host):
    for at in host.times(14 * HOUR, start=MINUTE):
        host.visit(at, "courier.phone-maker.example", 60e3, 90e3, 14 * HOUR - 5, 5223, 20)


def video_call(host):
    host.visit(host.start, "join.meetings.example", 9000, 400e3, 20)
    host.connect(host.start + 3, host.outside(), 3478, 700 * MB, 900 * MB, 1.5 * HOUR, proto="udp")


def nightly_backup(host):
    for at in (2 * HOUR, DAY + 2 * HOUR):
        host.visit(at, "vault.offsite.example", host.about(3000 * MB), MB, HOUR, addresses=8)


def cloud_sync(host):
    for at in host.at_work(host.poisson(20 * MINUTE)):
        sizes = host.about(2 * MB, 1.5), host.about(MB, 1.5)
        host.visit(at, "sync.drive.example", *sizes, host.about(8), addresses=12)


def large_download(host):
    host.visit(host.start, "images.distro.example", 2000, 4500 * MB, 40 * MINUTE)
    host.connect(host.start + HOUR, host.server(FILES), 445, 4500 * MB, 3 * MB, 2 * MINUTE)


def file_sharing(host):
    peers = [(host.outside(), host.draw.randrange(10000, 65000)) for _ in range(1200)]
    for at in host.at_work(host.poisson(20)):
        number = host.draw.randrange(len(peers))
        proto, sent = host.draw.choice([("udp", 104), ("udp", 104), ("tcp", 0)])
        if number % 2:
            host.fail(at, *peers[number], proto=proto, sent=sent)
        elif proto == "udp":
            host.connect(at, *peers[number], sent, 310, proto=proto)
        else:
            host.connect(at, *peers[number], host.about(30e3, 2), host.about(200e3, 2), 90)


def monitoring(host):
    """Pings 40 hosts, of which 30 sleep at night, and reads the SSH banner of three."""
    for at in host.always(15 * MINUTE, 0):
        for number in range(40):
            awake = number < 10 or 8 < at % DAY / HOUR < 18
            host.connect(at + number / 20, host.neighbour(number), 0, 56, 56 * awake, 0.001,
                         proto="icmp")
    for at in host.always(5 * MINUTE, 0):
        for number in range(3):
            host.connect(at, host.neighbour(number), 22, 24, 41, 0.02)


def administrator(host):
    for at in host.at_work(host.poisson(25 * MINUTE)):
        number = host.draw.randrange(8)
        host.connect(at, host.neighbour(number), 22 if number < 5 else 3389, host.about(40e3, 1),
                     host.about(600e3, 1.5), host.about(6 * MINUTE, 1))


def git_over_ssh(host):
    """An editor that fetches every three minutes."""
    for at in host.at_work(3 * MINUTE, 0.01):
        host.connect(at, host.resolve(at, "git.forge.example"), 22, host.about(3400, 0.05),
                     host.about(5200, 0.4), host.about(1.2))


def antivirus_lookups(host):
    for start in host.at_work(host.poisson(30 * MINUTE)):
        for at in host.times(0.5, 0.9, start=start, count=host.draw.randint(1, 20)):
            host.ask(at, f"{host.encoded(52)}.reputation.antivirus.example",
                     host.draw.choice(["127.0.0.2", "127.0.0.2", None]))


def dead_web_server(host):
    """Someone reloads a page for three minutes."""
    peer = host.resolve(host.start, "www.gone-shop.example")
    for at in host.times(25, 0.6, count=7):
        host.fail(at, peer, 443, seconds=7)
        host.fail(at + 0.25, peer, 443, seconds=7)


def public_web_server(host):
    """It has visitors, one rush of them, an uptime checker and the Internet's probes."""
    rush = host.times(host.poisson(0.3), count=1000)
    for at in [*host.times(host.poisson(2 * MINUTE), start=0), *rush]:
        host.connect(at, host.outside(), 443, host.about(1800), host.about(90e3, 1), 5,
                     inbound=True)
    for at in host.always(5 * MINUTE):
        host.connect(at, host.outside("uptime checker"), 443, 720, 5900, inbound=True)
    for at in host.times(host.poisson(MINUTE), start=0):
        port = host.draw.choice([22, 23, 445, 3389, host.draw.randrange(1024, 65536)])
        host.fail(at, host.outside(), port, inbound=True)


STORIES = {
    "ntp-pool": ntp_pool,
    "public-resolver": public_resolver,
    "recursing-resolver": recursing_resolver,
    "polling-web-application": polling_web_application,
    "imap-polling": imap_polling,
    "smart-device": smart_device,
    "ipv6-push-channel": push_channel,
    "video-call": video_call,
    "nightly-backup": nightly_backup,
    "cloud-sync": cloud_sync,
    "large-download": large_download,
    "file-sharing": file_sharing,
    "monitoring": monitoring,
    "administrator": administrator,
    "git-over-ssh": git_over_ssh,
    "antivirus-lookups": antivirus_lookups,
    "dead-web-server": dead_web_server,
    "public-web-server": public_web_server,
}
# Nobody browses or reads mail on these.
UNATTENDED = {"recursing-resolver", "smart-device", "nightly-backup", "monitoring",
              "public-web-server"}
