# frozen_string_literal: true

# Runs one of the same jobs for the exec handler.
require_relative "jobs"

job = JSON.parse($stdin.read)
Object.const_get(job["class"]).new.perform(*job["args"])
