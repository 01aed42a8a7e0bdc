"""An operator, an account and a user in NATS's JWT form, as `nsc` would make them."""

import base64
import binascii
import json
import os
import subprocess

# The first five bits of an encoded key say what it is.
PREFIXES = {"operator": 14, "account": 0, "user": 20, "seed": 18}
# An Ed25519 private key in DER, up to its 32 bytes.
PKCS8 = bytes.fromhex("302e020100300506032b657004220420")
UNLIMITED = {"subs": -1, "data": -1, "payload": -1}


def encode_key(data):
    checksum = binascii.crc_hqx(data, 0).to_bytes(2, "little")
    return base64.b32encode(data + checksum).decode().rstrip("=")


def encode_part(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Identity:
    def __init__(self, folder, kind):
        self.kind, secret = kind, os.urandom(32)
        self.file = folder / f"{kind}-{secret[:4].hex()}.der"
        self.file.write_bytes(PKCS8 + secret)
        public = self.openssl("pkey", "-inform", "DER", "-pubout", "-outform", "DER", "-in")[-32:]
        self.public = encode_key(bytes([PREFIXES[kind] << 3]) + public)
        head = PREFIXES["seed"] << 11 | PREFIXES[kind] << 6
        self.seed = encode_key(head.to_bytes(2, "big") + secret)

    def openssl(self, *arguments):
        return subprocess.check_output(["openssl", *arguments, self.file])

    def issue(self, subject, **claims):
        nats = {"type": subject.kind, "version": 2, **claims}
        parts = (
            {"typ": "JWT", "alg": "ed25519-nkey"},
            {"iat": 1, "iss": self.public, "sub": subject.public, "nats": nats},
        )
        text = ".".join(encode_part(json.dumps(part).encode()) for part in parts)
        signed = self.file.with_suffix(".text")
        signed.write_text(text)
        sign = ("pkeyutl", "-sign", "-rawin", "-keyform", "DER", "-in", signed, "-inkey")
        return f"{text}.{encode_part(self.openssl(*sign))}"


class Operator:
    def __init__(self, folder):
        self.folder = folder
        own, system, self.account = (Identity(folder, k) for k in ("operator", *["account"] * 2))
        limits = {**UNLIMITED, "conn": -1, "wildcards": True, "disk_storage": -1}
        limits |= {"streams": -1, "consumer": -1}
        self.configuration = f"""
            operator: "{own.issue(own)}"
            system_account: {system.public}
            resolver: MEMORY
            resolver_preload {{
              {system.public}: "{own.issue(system)}"
              {self.account.public}: "{own.issue(self.account, limits=limits)}"
            }}
        """

    def credentials(self, name, issuer=None):
        """Writes a new user's file."""
        user = Identity(self.folder, "user")
        jwt = (issuer or self.account).issue(user, **UNLIMITED)
        path = self.folder / f"{name}.creds"
        path.write_text(
            f"-----BEGIN NATS USER JWT-----\n{jwt}\n------END NATS USER JWT------\n\n"
            f"-----BEGIN USER NKEY SEED-----\n{user.seed}\n------END USER NKEY SEED------\n"
        )
        return path
