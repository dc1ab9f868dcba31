apiVersion: v2
name: drover
description: Runs Sidekiq, Resque and Laravel job queues with autoscaled workers that lose no job
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [sidekiq, resque, laravel, redis, jobs, autoscaling]
