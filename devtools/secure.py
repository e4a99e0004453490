"""A `mongod` that demands TLS and a password."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import urlencode

import trustme

from devtools.ports import HOST
from devtools.servers import DATABASE, Mongod

# Relative to the server's folder.
CA_FILE = "ca.pem"
SERVER_FILE = "server.pem"


class SecureMongod(Mongod):
    """`url`, `client` and `command` act as root. `create_user` makes a lesser user."""

    def __init__(self, *flags: str) -> None:
        super().__init__(
            "--auth",
            "--tlsMode=requireTLS",
            f"--tlsCertificateKeyFile={SERVER_FILE}",
            f"--tlsCAFile={CA_FILE}",
            "--tlsAllowConnectionsWithoutCertificates",
            *flags,
        )
        self.ca_file = self.folder / CA_FILE
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert(HOST, "localhost")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / SERVER_FILE)
        self._root_login = ""

    def start(self) -> Self:
        super().start()
        # MongoDB lets a local client create the first user without logging in.
        self._root_login = self._root_login or self._add_user("root", ["root"])
        return self

    def url_for(self, database: str) -> str:
        return self._url(self._root_login, database)

    def create_user(
        self,
        name: str,
        *,
        privileges: Sequence[Mapping[str, Any]] = (),
        roles: Sequence[str] = (),
        database: str = DATABASE,
    ) -> str:
        """Return the URL of a new user who has only these privileges, and roles on `database`.

        A privilege is MongoDB's `{"resource": {"db": ..., "collection": ...}, "actions": [...]}`.
        """
        inherited = [{"role": role, "db": database} for role in roles]
        self.command("createRole", f"{name}-role", privileges=list(privileges), roles=inherited)
        return self._url(self._add_user(name, [f"{name}-role"]), database)

    def _add_user(self, name: str, roles: list[str]) -> str:
        password = secrets.token_hex(12)
        self.command("createUser", name, pwd=password, roles=roles)
        return f"{name}:{password}@"

    def _url(self, login: str, database: str) -> str:
        options = urlencode({"tls": "true", "tlsCAFile": self.ca_file, "authSource": "admin"})
        return f"mongodb://{login}{self.address}/{database}?{options}"
