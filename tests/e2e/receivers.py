"""Receivers of alerts on loopback: a webhook, and a real rsyslog."""

import json
import queue
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import TIMEOUT, free_ports, until

SECRET = "T0/B0/s3cr3t"


class Webhook:
    """Answers with `answer(body)`, and keeps the bodies that it accepted."""

    def __init__(self, case, certificate=None, port=0):
        self.answer = lambda body: 200
        self.bodies = queue.Queue()
        self.headers = None
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.headers = self.headers
                status = hook.answer(body)
                # As many servers do, it quotes the path in an error.
                self.send_response(status, self.path)
                if status == 429:
                    self.send_header("Retry-After", "2")
                self.end_headers()
                self.wfile.write(self.path.encode())
                if status == 200:
                    hook.bodies.put(body)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        server.handle_error = lambda *_: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        case.addCleanup(server.server_close)
        case.addCleanup(server.shutdown)

    def next(self):
        return self.bodies.get(timeout=TIMEOUT)


class Rsyslog:
    """With `certificate` it speaks TLS, and with `client_ca` it wants a certificate in turn."""

    def __init__(self, case, certificate=None, client_ca=None):
        (self.port,) = free_ports(1)
        self.base = case.folder / f"rsyslog-{self.port}"
        self.file = self.base.with_suffix(".log")
        self.file.touch()
        tls = driver = ""
        if certificate:
            tls = f"""global(DefaultNetstreamDriverCAFile="{client_ca or certificate[0]}"
                DefaultNetstreamDriverCertFile="{certificate[0]}"
                DefaultNetstreamDriverKeyFile="{certificate[1]}")"""
            driver = f"""StreamDriver.Name="ossl" StreamDriver.Mode="1"
                StreamDriver.AuthMode="{'x509/certvalid' if client_ca else 'anon'}" """
        self.base.with_suffix(".conf").write_text(f"""{tls}
            module(load="imtcp" {driver})
            input(type="imtcp" address="127.0.0.1" port="{self.port}" ruleset="remote")
            template(name="fields" type="string"
                     string="%protocol-version% %pri-text% %app-name% %msg%\\n")
            ruleset(name="remote") {{ action(type="omfile" file="{self.file}" template="fields") }}
        """)
        self.url = f"{'tls' if certificate else 'tcp'}://127.0.0.1:{self.port}"
        self.start()
        case.addCleanup(self.kill)

    def start(self):
        conf, pid = self.base.with_suffix(".conf"), self.base.with_suffix(".pid")
        pid.unlink(missing_ok=True)
        self.process = subprocess.Popen(
            ["/usr/sbin/rsyslogd", "-n", "-f", conf, "-i", pid], stderr=subprocess.DEVNULL
        )
        until(self.listens)

    def listens(self):
        assert self.process.poll() is None, "rsyslogd has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def messages(self):
        """Each as rsyslog parsed it: the header's fields, and the JSON."""
        lines = [line.split(" ", 3) for line in self.file.read_text().split("\n")[:-1]]
        return [(fields[:3], json.loads(fields[3])) for fields in lines]
