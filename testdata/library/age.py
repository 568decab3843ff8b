"""Replaces a certificate with one for the same names and key that has lasted 80 of its 90 days."""
import datetime, pathlib, sys
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

path = pathlib.Path(sys.argv[1] + ".crt")
key = serialization.load_pem_private_key(pathlib.Path(sys.argv[1] + ".key").read_bytes(), None)
old, now = x509.load_pem_x509_certificate(path.read_bytes()), datetime.datetime.utcnow()
builder = x509.CertificateBuilder(old.issuer, old.subject, key.public_key(), 1,
                                  now - datetime.timedelta(80), now + datetime.timedelta(10), list(old.extensions))
path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
