# Rails would take over the runner.
ENV["MT_NO_PLUGINS"] = "1"
require "minitest/autorun"
require "sidekiq/api"
require_relative "app"

class BatchTest < Minitest::Test
  Batch = Sidekiq::Batch
  Store = Batch.const_get(:Store)

  def setup = redis("FLUSHDB")

  private

  def redis(...) = Store.call(...)

  # Oldest first.
  def waiting(list = "default") = Sidekiq::Queue.new(list).map(&:item).reverse

  def counts(batch) = batch.status.then { |status| [status.total, status.pending, status.failures] }
end
