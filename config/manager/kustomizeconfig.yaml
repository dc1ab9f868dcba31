# Lets an overlay's `images` rename the worker image, which the operator takes from a variable.
images:
  - {kind: Deployment, path: "spec/template/spec/containers[]/env[]/value"}
