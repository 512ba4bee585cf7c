"""A certificate for HTTPS on the local network, where no public authority will issue one."""

import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import trustme
from cryptography import x509

from handspan import workspace
from handspan.storage import write_atomically

_VALID, _RENEWED = timedelta(days=397), timedelta(days=30)  # Apple's devices refuse a certificate that lasts long


class Certificate(NamedTuple):
    with_key: Path
    issuer: Path  # what a device can be told to trust. Its key is never saved, so it can vouch for nothing else.


def certificate_for(hosts: Sequence[str]) -> Certificate:
    """The one in the workspace while it fits, so that a phone that has accepted it is not asked again."""
    folder = workspace.home() / "https"
    kept = Certificate(folder / "server.pem", folder / "issuer.crt")
    if not _fits(kept, hosts):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        now = datetime.now(UTC)
        issuer = trustme.CA(path_length=0, organization_name="Handspan", organization_unit_name=hosts[0][:64])
        issued = issuer.issue_cert(
            *hosts, organization_name="Handspan", not_before=now - timedelta(days=1), not_after=now + _VALID
        )
        kept.with_key.unlink(missing_ok=True)  # never an old certificate beside a new issuer
        write_atomically(kept.issuer, issuer.cert_pem.bytes())
        write_atomically(kept.with_key, issued.private_key_and_cert_chain_pem.bytes())
        kept.with_key.chmod(0o600)
    return kept


def _fits(kept: Certificate, hosts: Sequence[str]) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(kept.with_key)
        certificate = x509.load_pem_x509_certificate(kept.with_key.read_bytes())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (OSError, ValueError, x509.ExtensionNotFound):
        return False
    lasts = certificate.not_valid_after_utc > datetime.now(UTC) + _RENEWED
    return lasts and kept.issuer.exists() and set(hosts) <= {str(name.value) for name in names}
