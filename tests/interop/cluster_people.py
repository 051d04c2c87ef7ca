"""People use a gateway with two replicas behind Traefik. tests/cluster/people.rs runs this on the cluster's node."""

import asyncio
import os
import unittest
from pathlib import Path

import company
from cluster import NAMESPACE, NODE, Traefik, Valkey, apply, is_well, kubectl, replicas, run, until
from person import Person

LIST, RENAME = "office__list_customers", "office__rename_customer"


def certificate(directory: Path) -> dict[str, str]:
    """A self-signed certificate for the member, as the keys of a Secret."""
    files = {name: directory / name for name in ["tls.crt", "tls.key"]}
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=office -addext".split()
    names = f"subjectAltName=DNS:office-mcp.{NAMESPACE}.svc"
    run("openssl", *options, names, "-out", str(files["tls.crt"]), "-keyout", str(files["tls.key"]))
    return {name: file.read_text() for name, file in files.items()}


class OnCluster(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.traefik = Traefik()
        self.url = f"{self.traefik.url}/mcp"
        issuer = company.Issuer(f"{self.url}/oauth/callback", address=company.free_address(NODE))
        self.office, valkey = company.Office(company.free_address(NODE)), Valkey()
        for server in [issuer, self.office, valkey]:
            self.addCleanup(server.kill)
            server.wait_until_listening()

        self.member = {**self.office.connection(), "access": company.CONSENT}
        self.member["upstream"]["tls"] = {"allowPlaintext": True}
        oidc = {"issuer": issuer.url, "audience": "company", "scopes": ["profile", "email"], "allowPlaintext": True}
        gateway = {
            "externalUrl": self.url,
            "signIn": company.APP,
            "store": {"url": f"redis://{valkey.address}", "allowPlaintext": True},
            "memberCaRef": {"name": "tls", "key": "tls.crt"},
            "connections": [{"name": "office"}],
            "access": {"oidc": oidc, "clients": [{"name": "staff", "claims": {"groups": "staff"}, "tools": ["*"]}]},
            "sidecar": {"replicas": 2},
        }
        apply("Secret", "keys", stringData=company.SECRETS)
        apply("Secret", "tls", stringData=certificate(valkey.directory))
        apply("McpConnection", "office", spec=self.member)
        apply("McpGateway", "company", spec=gateway)

    async def test_a_replica_is_killed_between_the_link_and_the_account(self) -> None:
        until("mcpg/company", lambda status: status["pods"]["current"] == 2 and "in plain text" in str(status))
        self.traefik.start()
        self.addCleanup(lambda: self.traefik.kill())
        ada, bob = Person("ada", self.url), Person("bob", self.url)
        await ada.sign_in()
        link = await ada.link(LIST)
        self.assertIn("in plain text", (await ada.visit(link))[-1].text)

        apply("McpConnection", "office", spec={**self.member, "sidecar": {"tls": {"secretRef": {"name": "tls"}}}})
        until("mcpg/company", is_well)
        await bob.sign_in()
        self.assertIn("Connected", (await bob.visit(await bob.link(LIST)))[-1].text)

        pod = replicas()[0]
        container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        run("ctr", "--namespace", "k8s.io", "task", "kill", "--signal", "KILL", container)
        kubectl(f"delete pod {pod['metadata']['name']} --wait=false")
        self.assertIn("Connected", (await ada.visit(link))[-1].text)
        await ada.call(RENAME, id=1, name="Acme Ltd")
        await bob.call(RENAME, id=2, name="Birch AG")

        # With a new signing key and a new replica, the same tokens and accounts work.
        old_key = until("mcpg/company", is_well)["publicKey"]
        kubectl("delete secret company-mcp-signing-key")
        until("mcpg/company", lambda status: status.get("publicKey") not in [None, old_key] and is_well(status))
        self.traefik.kill()
        self.traefik.start()
        await ada.auth.refresh()
        async with asyncio.timeout(120):
            while any([(await bob.attempt(LIST))[0] for _ in range(4)]):
                await asyncio.sleep(1)
        await ada.call(RENAME, id=2, name="Birch KG")
        self.assertEqual(self.office.changes(), [("ada", "Acme Ltd"), ("bob", "Birch AG"), ("ada", "Birch KG")])

        run(os.environ["OUTRIGGER"], "remove-person", "ada@example.com", "--gateway", "company", "-n", NAMESPACE)
        self.assertEqual([await person.is_signed_in() for person in [ada, ada, bob]], [False, False, True])
