# linklet with its own HTTPS. Put your domain in LINKLET_BASE_URL.
# Starting it agrees to the terms of Let's Encrypt: https://letsencrypt.org/repository/
services:
  linklet:
    image: linklet:0.1.0
    pull_policy: never
    restart: unless-stopped
    ports:
      - "443:8443"
      - "80:8081"
    environment:
      LINKLET_BASE_URL: https://sho.example
      LINKLET_HTTPS_LISTEN: 0.0.0.0:8443
      LINKLET_HTTPS_HTTP_LISTEN: 0.0.0.0:8081
      LINKLET_MEMORY: 32MiB
    # LINKLET_MEMORY, and room for the kernel's buffers and for commands.
    mem_limit: 64m
    volumes:
      - data:/data
    read_only: true
    tmpfs: /tmp
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # A stop finishes its requests, and then saves.
    stop_grace_period: 30s

volumes:
  data:
