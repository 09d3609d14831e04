"""An OpenID Connect provider on loopback, which vouches at once for whoever comes."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwk, jwt


class Provider(ThreadingHTTPServer):
    def __init__(self, claims):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.claims = f"http://127.0.0.1:{self.server_port}", claims
        self.key = jwk.ECKey.generate_key("P-256", auto_kid=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        provider, asked = self.server, dict(parse_qsl(urlsplit(self.path).query))
        if self.path.startswith("/authorize"):
            provider.nonce = asked["nonce"]
            return self._send(
                {}, f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        if self.path == "/keys":
            return self._send({"keys": [provider.key.as_dict(private=False)]})
        endpoints = {
            "authorization_endpoint": "/authorize",
            "token_endpoint": "/token",
            "jwks_uri": "/keys",
            "issuer": "",
        }
        return self._send(
            {name: provider.url + path for name, path in endpoints.items()}
            | {"id_token_signing_alg_values_supported": ["ES256"]}
        )

    def do_POST(self):
        provider, now = self.server, int(time.time())
        self.rfile.read(int(self.headers["content-length"]))
        claims = {
            "iss": provider.url,
            "sub": "1",
            "aud": "diffproof",
            "iat": now,
            "exp": now + 60,
            "nonce": provider.nonce,
        }
        token = jwt.encode(
            {"alg": "ES256", "kid": provider.key.kid}, claims | provider.claims, provider.key
        )
        self._send({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def _send(self, body, location=None):
        self.send_response(302 if location else 200)
        self.send_header(
            *("location", location) if location else ("content-type", "application/json")
        )
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
