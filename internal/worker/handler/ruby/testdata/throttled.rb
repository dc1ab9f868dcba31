# Has the shape of sidekiq-throttled's registry, since Debian does not have the gem.
module Sidekiq::Throttled
  class Limit
    def initialize(**given) = given.each { |name, value| instance_variable_set(:"@#{name}", value) }
  end

  Strategy = Class.new { attr_accessor :concurrency, :threshold }

  module Registry
    @strategies = {}

    def self.add(*jobs, concurrency: [], threshold: [])
      strategy = Strategy.new
      strategy.concurrency, strategy.threshold = [concurrency, threshold].map { |limits| limits.map { |given| Limit.new(**given) } }
      jobs.each { |job| @strategies[job] = strategy }
    end

    def self.get(job) = @strategies.values_at(*job.ancestors).compact.first
  end
end

Sidekiq::BasicFetch.prepend(Module.new { def retrieve_work = super })

class Free
  include Sidekiq::Job
  def perform = nil
end

module Shop
  Sync = Class.new(Free)
  FullSync = Class.new(Sync)
end
Export = Class.new(Free)
Import = Class.new(Free)
Mail = Class.new(Free)

Sidekiq::Throttled::Registry.add(Export, Import, concurrency: [{limit: 4, key_suffix: "files"}])
Sidekiq::Throttled::Registry.add(Shop::Sync, threshold: [{limit: 2, period: 0.5}, {limit: 1000, period: 3600}])
Sidekiq::Throttled::Registry.add(Mail, concurrency: [{limit: 1, key_suffix: ->(_) { raise "called" }}])
