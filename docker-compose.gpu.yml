# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up -d --build
# The host needs NVIDIA's driver and Container Toolkit. The trainer fits only heads, and stays on the CPU.
services:
  worker:
    build:
      args: { GPU: "yes" }
    environment:
      TOCSIN_MODEL__DEVICE: cuda # an error, and not a slow worker, if the GPU is not there
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
