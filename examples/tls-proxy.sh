#!/bin/sh
# Puts nginx 1.25.1 or later before this machine's Temporal server, on port 7243: sh tls-proxy.sh imac.local
# The client certificate is the only login, so never turn its check off. The UI stays on loopback.
# That nginx lasts until the machine restarts. To keep it, put the `server` block, with absolute paths,
# in Homebrew's etc/nginx/servers/ and run `brew services start nginx`.
set -eu
host=${1:?Give the name by which other machines reach this one.}
mkdir -p ~/calibrate-tls && cd ~/calibrate-tls && chmod 700 .
printf 'basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign\n' > ca.ext
printf 'subjectAltName=DNS:%s\nextendedKeyUsage=serverAuth\n' "$host" > server.ext
printf 'extendedKeyUsage=clientAuth\n' > client.ext
for name in ca server client; do
  openssl req -new -newkey rsa:3072 -nodes -subj "/CN=calibrate-$name" -keyout $name.key -out $name.csr
done
openssl x509 -req -sha256 -days 3650 -in ca.csr -signkey ca.key -extfile ca.ext -out ca.pem
for name in server client; do
  openssl x509 -req -sha256 -days 825 -in $name.csr -CA ca.pem -CAkey ca.key -CAcreateserial -extfile $name.ext -out $name.pem
done
cat > nginx.conf <<'END'
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 7243 ssl;
    http2 on;
    ssl_certificate server.pem;
    ssl_certificate_key server.key;
    ssl_client_certificate ca.pem;
    ssl_verify_client on;
    client_max_body_size 8m;
    location / {
      grpc_pass grpc://127.0.0.1:7233;
      grpc_read_timeout 2m;   # a worker's poll stays open for over a minute
    }
  }
}
END
nginx -p "$PWD" -e error.log -c nginx.conf
