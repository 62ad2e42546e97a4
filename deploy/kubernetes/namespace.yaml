apiVersion: v1
kind: Namespace
metadata:
  name: consift
  labels:
    pod-security.kubernetes.io/enforce: restricted
