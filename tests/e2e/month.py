"""A store as full as a month of use leaves it."""

import contextlib
import sqlite3
import time

from driftgate.v1 import alert_service_pb2, flow_pb2, incident_pb2, proposal_pb2
from driftgate.v1 import status_pb2, window_pb2

MONTH_OF_WINDOWS = 43_200
LABELS = 100_000
HISTORY = 2000


def add_a_month(db):
    """Writes what a month of traffic and labelling leaves in a store, which would take minutes."""
    began = int(time.time()) - 60 * MONTH_OF_WINDOWS
    window = window_pb2.WindowSummary(flows=300, alerts=3, incumbent_version=1)
    window.drift.threshold = 0.2
    for feature in range(5):
        window.drift.moved_features.add(name=f"feature {feature}", distance=1 / 3)
    for window.number in range(1, MONTH_OF_WINDOWS + 1):
        window.end.seconds = began + 60 * window.number
        window.start.seconds = window.end.seconds - 60
        window.drift.score = window.number % 97 / 400
        db.execute(
            "REPLACE INTO window_summaries VALUES (?, ?)",
            (window.number, window.SerializeToString()),
        )

    scored = flow_pb2.ScoredFlow(flow=flow_pb2.Flow(src_ip="10.0.0.1", numbers=[1 / 3] * 3))
    for number in range(LABELS):
        flow_id = scored.verdict.flow_id = f"r1-{number}"
        db.execute(
            "INSERT INTO flows VALUES (?, '', '', 0, ?, 1, x'')",
            (flow_id, scored.SerializeToString()),
        )
        db.execute(
            "INSERT INTO labels VALUES (NULL, ?, ?, ?, 'analyst', ?4, 0, ?4, 0)",
            (
                flow_id,
                1 + number % 2,
                flow_pb2.LABEL_SOURCE_ANALYST,
                (began + 25 * number) * 10**6,
            ),
        )

    for number in range(1, HISTORY + 1):
        proposal = proposal_pb2.Proposal(
            id=number, open_window=20 * number, close_window=20 * number + 5
        )
        proposal.state = proposal_pb2.PROPOSAL_STATE_COMMITTED
        db.execute(
            "REPLACE INTO proposals VALUES (?, 0, ?)", (number, proposal.SerializeToString())
        )
        event = status_pb2.Event(sequence=number, message="the traffic has drifted")
        db.execute("REPLACE INTO events VALUES (?, ?)", (number, event.SerializeToString()))
        alert = alert_service_pb2.Alert(id=number, flow=scored.flow, verdict=scored.verdict)
        alert.start.seconds = alert.end.seconds = began + 1200 * number
        db.execute(
            "REPLACE INTO alerts VALUES (?, ?, ?, ?)",
            (number, 2**62, flow_id, alert.SerializeToString()),
        )
        incident = incident_pb2.Incident(id=number, host="10.0.0.1", summary="Swept a network.")
        incident.severity = incident_pb2.SEVERITY_MEDIUM
        incident.state = incident_pb2.INCIDENT_STATE_OPEN
        incident.opened.seconds = incident.last_seen.seconds = alert.start.seconds
        incident.findings.add(kind="sweep", severity=incident.severity, summary=incident.summary)
        seen = alert.start.ToMicroseconds()
        db.execute(
            "REPLACE INTO incidents VALUES (?1, ?2, ?3, 1, ?4, ?5, ?5, 0, ?6)",
            (
                number,
                incident.host,
                incident.state,
                incident.severity,
                seen,
                incident.SerializeToString(),
            ),
        )

    incident = incident_pb2.Incident(id=1, host="10.0.0.1", state=incident_pb2.INCIDENT_STATE_OPEN)
    for number in range(200):
        incident.findings.add(kind="beacon", summary="Called a server on a timer. " * 8)
        incident.notes.add(author="analyst", text=f"note {number} " * 40)
    db.execute(
        "REPLACE INTO incidents VALUES (1, '10.0.0.1', 1, 1, 3, 0, 0, 0, ?)",
        (incident.SerializeToString(),),
    )


def restart_a_month_later(daemon):
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.state / "state.db")) as db, db:
        add_a_month(db)
    daemon.start()
