#!/usr/bin/env python3
"""Shows each of driftgate's open questions, and sends the answer that you type, over gRPC.

Usage: answer.py [ADDRESS], with the stubs that api.md generates on PYTHONPATH.
To ask a ticket system or a SIEM instead, replace `judge`.
"""

import getpass
import sys

import grpc
from driftgate.v1 import answer_pb2, flow_pb2, label_pb2, label_service_pb2, label_service_pb2_grpc

ANSWERS = {
    "attack": flow_pb2.LABEL_ATTACK,
    "benign": flow_pb2.LABEL_BENIGN,
    "unsure": flow_pb2.LABEL_UNSURE,
}


def judge(question: label_pb2.LabelRequest) -> int | None:
    """Any other reply leaves the question open."""
    # ascii() keeps names from traffic from steering the terminal.
    print(ascii(question.activity.summary or str(question.flow)))
    return ANSWERS.get(input("attack, benign or unsure? ").strip().lower())


def main(address: str = "unix:/var/lib/driftgate/api.sock") -> None:
    labels = label_service_pb2_grpc.LabelServiceStub(grpc.insecure_channel(address))
    for question in labels.ListLabelRequests(label_service_pb2.ListLabelRequestsRequest()).requests:
        if (label := judge(question)) is None:
            continue
        answer = label_pb2.LabelSubmission(flow_id=question.flow_id, label=label)
        if question.HasField("activity"):
            answer.scope = answer_pb2.SCOPE_ACTIVITY
        request = label_service_pb2.SubmitLabelsRequest(labels=[answer], author=getpass.getuser())
        for rejection in labels.SubmitLabels(request).receipt.rejections:
            print("Not taken:", rejection.reason)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except grpc.RpcError as error:
        sys.exit(error.details())
    except EOFError:
        print()
