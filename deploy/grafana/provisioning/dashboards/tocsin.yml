apiVersion: 1
providers:
  - name: Tocsin
    type: file
    options: { path: /etc/grafana/dashboards }
