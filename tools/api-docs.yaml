# Settings of crd-ref-docs, which writes docs/api.md from api/.
processor:
  ignoreTypes: ["(Queue|RetryPolicy|RecurringJob)List$"]
  ignoreFields: ["TypeMeta$", "DecodeError$"]
render:
  kubernetesVersion: "1.34"
