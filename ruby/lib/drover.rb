# frozen_string_literal: true

# The worker's Ruby runner defines constants in Drover too, so the gem keeps to Batch and BatchSet.
require "sidekiq"

require_relative "drover/batch"
require_relative "drover/batch/callback"
require_relative "drover/batch/callback_request"
require_relative "drover/batch/draft"
require_relative "drover/batch/filling"
require_relative "drover/batch/member"
require_relative "drover/batch/push"
require_relative "drover/batch/status"
require_relative "drover/batch/store"
require_relative "drover/batch_set"
require_relative "drover/batch/hooks"

Drover::Batch.private_constant :CallbackRequest, :Draft, :Filling, :Hooks, :Member, :Push, :Store
