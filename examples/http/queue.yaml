# In a cluster, the image runs beside the worker. Here, start it yourself:
#   go run . &
#   drover dev -f queue.yaml
# and, with the URL that it prints:
#   drover enqueue -f queue.yaml --redis URL RenderInvoice '[7]'
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: invoices
spec:
  scaling: {minReplicas: 0}
  worker:
    image: invoices:1
    concurrency: 10
    jobTimeout: 1m
    handler:
      http: {url: "http://127.0.0.1:8000/jobs"}
