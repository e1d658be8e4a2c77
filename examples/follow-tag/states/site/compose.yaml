services:
  web:
    image: {{ pillar.site.image | tojson }}
    restart: unless-stopped
    cap_drop: [ALL]
    ports:
      - 127.0.0.1:8080:8080
