# frozen_string_literal: true

# Gives Drover's batches the names that Sidekiq Pro's have.
require_relative "../drover"

# One that loaded later would add its methods to ours.
rival = %w[sidekiq-pro sidekiq-batch].find { |name| Gem.loaded_specs.key?(name) }
if rival || Sidekiq.const_defined?(:Batch, false)
  raise NameError, "#{rival || "the app"} has a Sidekiq::Batch of its own: remove it, or require \"drover\" and write Drover::Batch"
end

Sidekiq::Batch = Drover::Batch
Sidekiq::BatchSet = Drover::BatchSet
