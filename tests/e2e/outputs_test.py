"""Alerts on their way to webhooks and remote syslog servers."""

import json
import os
import signal
import sqlite3
import threading
import time
import unittest
import urllib.request
from contextlib import closing

from driftgate.v1 import flow_service_pb2
from harness import Case, free_ports, until
from incidents_test import SCHEMA, flow
from receivers import SECRET, Rsyslog, Webhook


def beacon(host):
    """Each to a server of its own, since one that many hosts use is not suspect."""
    return [flow(host, "198.51.100." + host.split(".")[-1], 4444, 30 * n) for n in range(40)]


def host_of(alert):
    return alert["driftgate"]["incident"]["host"]


class OutputsCase(Case):
    def configure(self, **alerts):
        lines = [f"{key} = {json.dumps(value)}" for key, value in alerts.items()]
        (self.folder / "driftgate.toml").write_text("\n".join(["[alerts]", *lines]))

    def serve(self, *flags, **alerts):
        self.configure(**alerts)
        self.daemon = self.start("--config", self.folder / "driftgate.toml", *flags, policy=None)

    def score(self, flows):
        request = flow_service_pb2.ScoreFlowsRequest(schema=SCHEMA, flows=flows)
        list(self.daemon.flows.ScoreFlows(iter([request])))

    def output(self, number=0):
        return self.daemon.status().outputs[number]

    def results_of_test(self, status):
        return [each["problem"] for each in self.json("alerts", "test", status=status)["outputs"]]


class WebhookTest(OutputsCase):
    def test_an_incident_arrives_in_each_shape_with_its_link_and_technique(self):
        plain, slack, teams = (Webhook(self) for _ in range(3))
        hooks = [plain.url, f"{slack.url} format=slack", f"{teams.url} format=Teams"]
        self.serve(webhooks=hooks, console_url="https://ids.example.org/")
        self.score(beacon("10.0.0.5"))
        link = "https://ids.example.org/#/incidents/1"
        alert = plain.next()["driftgate"]
        self.assertEqual((alert["incident"]["url"], alert["finding"]["technique"]), (link, "T1071"))
        self.assertEqual(plain.headers["Content-Type"], "application/json")
        message = slack.next()
        self.assertRegex(message["text"], "^Incident 1 on 10.0.0.5 opened")
        self.assertIn(f"<{link}|", message["blocks"][0]["text"]["text"])
        self.assertIn("T1071", json.dumps(message))
        [attachment] = teams.next()["attachments"]
        self.assertEqual(attachment["contentType"], "application/vnd.microsoft.card.adaptive")
        self.assertEqual(attachment["content"]["actions"][0]["url"], link)

    def test_each_has_its_least_severity(self):
        every, severe = Webhook(self), Webhook(self)
        self.serve(webhooks=[every.url, f"{severe.url} severity=high"], severity="info")
        self.score(beacon("10.0.0.5"))
        self.daemon.stop()
        severities = {body["driftgate"]["incident"]["severity"] for body in every.bodies.queue}
        self.assertIn("medium", severities)
        self.assertNotIn("high", severities)
        self.assertTrue(severe.bodies.empty())

    def test_a_hung_receiver_holds_up_nothing_and_gets_its_alerts_after_a_crash(self):
        hung, sound = Webhook(self), Webhook(self)
        released = threading.Event()
        self.addCleanup(released.set)
        hung.answer = lambda body: released.wait() and 503
        self.serve(webhooks=[hung.url, sound.url])
        for host in ("10.0.0.5", "10.0.0.6"):
            self.score(beacon(host))
            self.assertEqual(host_of(sound.next()), host)
        self.assertEqual((self.output().queued, self.output().problem), (2, ""))
        self.daemon.kill()
        hung.answer = lambda body: 200
        self.daemon.start()
        self.assertEqual([host_of(hung.next()) for _ in range(2)], ["10.0.0.5", "10.0.0.6"])

    def test_it_tries_again_when_it_is_told_to_and_remembers_the_error(self):
        hook = Webhook(self)
        answers = iter([429, 200])
        hook.answer = lambda body: next(answers)
        self.serve(webhooks=[hook.url])
        start = time.monotonic()
        self.score(beacon("10.0.0.5"))
        until(lambda: self.output().written)
        self.assertGreaterEqual(time.monotonic() - start, 2)
        self.assertEqual(self.output().problem, "")
        self.assertIn("HTTP 429", self.output().last_problem)

    def test_a_corrected_url_gets_what_the_wrong_one_did_not_and_neither_is_shown(self):
        wrong, right = Webhook(self), Webhook(self)
        wrong.answer = lambda body: 404
        (port,) = free_ports(1)
        self.serve("--set", f"http.listen=127.0.0.1:{port}", webhooks=[wrong.url])
        self.score(beacon("10.0.0.5") + beacon("10.0.0.6"))
        until(lambda: "HTTP 404" in self.output().problem and self.output().queued == 2)
        token = self.json("tokens", "create", "prometheus", "--role", "viewer")["secret"]
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/metrics", headers={"Authorization": f"Bearer {token}"}
        )
        with urllib.request.urlopen(request) as reply:
            metrics = reply.read().decode()
        self.assertIn('driftgate_output_failing{output="alerts.webhooks#1"} 1', metrics)
        self.assertIn("HTTP 404", metrics)
        shown = [metrics, str(self.daemon.status())]
        shown += [self.run_program("alerts", "test", status=1).stdout]
        shown += [self.run_program("settings", "--json", "--config", "driftgate.toml").stdout]

        self.configure(webhooks=[right.url])
        self.daemon.reload()
        first, second = right.next(), right.next()
        self.assertEqual([host_of(first), host_of(second)], ["10.0.0.5", "10.0.0.6"])
        self.assertEqual(
            first["driftgate"]["incident"]["url"], f"http://127.0.0.1:{port}/#/incidents/1"
        )
        self.daemon.stop()
        self.assertNotIn("s3cr3t", "".join(shown) + self.daemon.log.read_text())

    def test_one_alert_that_is_refused_does_not_block_the_others(self):
        hook = Webhook(self)
        hook.answer = lambda body: 403 if host_of(body) == "10.0.0.5" else 200
        self.serve(webhooks=[hook.url])
        self.score(beacon("10.0.0.5") + beacon("10.0.0.6") + beacon("10.0.0.7"))
        until(lambda: self.output().written == 2)
        self.assertEqual((self.output().dropped, self.output().queued), (1, 0))

    def test_an_alert_that_leaves_the_store_unsent_is_counted(self):
        hook = Webhook(self)
        hook.answer = lambda body: 503
        self.serve(webhooks=[hook.url])
        self.score(beacon("10.0.0.5") + beacon("10.0.0.6"))
        self.daemon.stop()
        with closing(sqlite3.connect(self.daemon.state / "state.db")) as store, store:
            store.execute("DELETE FROM alerts WHERE id = 1")
        hook.answer = lambda body: 200
        self.daemon.start()
        self.assertEqual(host_of(hook.next()), "10.0.0.6")
        self.assertEqual(self.output().dropped, 1)

    def test_a_receiver_that_is_down_shows_before_any_alert(self):
        (port,) = free_ports(1)
        self.serve(webhooks=[f"http://127.0.0.1:{port}/"])
        until(lambda: "Connection refused" in self.output().problem)
        hook = Webhook(self, port=port)
        self.assertEqual(self.results_of_test(status=0), [""])
        self.assertEqual(hook.next()["driftgate"], {"test": True})
        until(lambda: not self.output().problem)

    def test_the_certificate_is_verified_and_headers_come_from_a_file(self):
        right, misnamed = self.certify("hook"), self.certify("other", "DNS:other.example")
        trusted, unknown, other = (Webhook(self, each) for each in (right, right, misnamed))
        headers = self.folder / "headers"
        headers.write_text("\ufeffAuthorization: Splunk 123\r\n\r\n")
        self.serve(webhooks=[
            f"{trusted.url} ca={right[0]} headers={headers}",
            unknown.url,
            f"{other.url} ca={misnamed[0]}",
        ])
        results = self.results_of_test(status=1)
        self.assertEqual(["certificate" in result for result in results], [False, True, True])
        self.assertEqual(trusted.headers["Authorization"], "Splunk 123")

    def test_a_wrong_entry_is_refused_without_being_repeated(self):
        for entry, cause in {
            f"hooks.example/{SECRET}": "must start with https://",
            f"https://127.0.0.1/ {SECRET}": "only these may follow",
            f"https://user:{SECRET}@127.0.0.1/": "its port",
            f"https://127.0.0.1/{SECRET} format=irc": "json, slack, teams",
            f"https://127.0.0.1/{SECRET} severity=low": "lower alerts.severity",
        }.items():
            result = self.run_program("settings", "--set", f"alerts.webhooks={entry}", status=2)
            self.assertIn(cause, result.stderr)
            self.assertNotIn("s3cr3t", result.stderr)


@unittest.skipUnless(os.path.exists("/usr/sbin/rsyslogd"), "rsyslog is not installed")
class SyslogTest(OutputsCase):
    def test_rsyslog_parses_it_over_tcp_and_tls_in_either_framing(self):
        server, client = self.certify("server"), self.certify("client")
        servers = [Rsyslog(self), Rsyslog(self), Rsyslog(self, server, client_ca=client[0])]
        options = ["", "framing=octets", f"ca={server[0]} cert={client[0]} key={client[1]}"]
        self.serve(syslog_servers=[f"{s.url} {option}" for s, option in zip(servers, options)])
        self.score(beacon("10.0.0.5"))
        for number, rsyslog in enumerate(servers):
            until(lambda: self.output(number).written and rsyslog.messages())
            [(header, alert)] = rsyslog.messages()
            self.assertEqual(header, ["1", "daemon.warning", "driftgate-alerts"])
            self.assertEqual(host_of(alert), "10.0.0.5")
            self.assertEqual(self.output(number).last_problem, "")

    def test_tls_fails_unless_each_end_trusts_the_other(self):
        server, misnamed = self.certify("server"), self.certify("other", "DNS:other.example")
        unknown, other = Rsyslog(self, server), Rsyslog(self, misnamed)
        mutual = Rsyslog(self, server, client_ca=misnamed[0])
        self.serve(syslog_servers=[
            unknown.url, f"{other.url} ca={misnamed[0]}", f"{mutual.url} ca={server[0]}"
        ])
        results = self.results_of_test(status=1)
        self.assertIn("self-signed", results[0])
        self.assertIn("mismatch", results[1])
        self.assertIn("cannot", results[2])
        self.assertEqual(unknown.messages() + other.messages() + mutual.messages(), [])

    def test_what_a_dying_server_has_not_read_is_sent_again(self):
        rsyslog = Rsyslog(self)
        self.serve(syslog_servers=[rsyslog.url])
        self.score(beacon("10.0.0.5"))
        until(lambda: self.output().written and rsyslog.messages())
        rsyslog.process.send_signal(signal.SIGSTOP)
        self.score(beacon("10.0.0.6"))
        until(lambda: self.output().queued)
        rsyslog.kill()
        until(lambda: self.output().problem)
        self.daemon.stop()
        rsyslog.start()
        self.daemon.start()
        until(lambda: self.output().written and len(rsyslog.messages()) > 1)
        hosts = [host_of(each) for _, each in rsyslog.messages()]
        self.assertEqual(hosts, ["10.0.0.5", "10.0.0.6"])


if __name__ == "__main__":
    unittest.main()
