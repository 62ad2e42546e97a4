apiVersion: 1
providers:
  - name: consift
    type: file
    options:
      path: /etc/grafana/dashboards
