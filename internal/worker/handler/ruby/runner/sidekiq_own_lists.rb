# frozen_string_literal: true

require "delegate"
require "socket"

module Drover
  module Server
    # OwnLists are those that belong to this one process, such as sidekiq_alive's. No Queue could name them, and they
    # must be served while the Queue is paused or busy, so Sidekiq's own fetcher and retries run them on further threads.
    module OwnLists
      HOSTS = [ENV["HOSTNAME"], Socket.gethostname].compact.reject(&:empty?)
      # The worker gives an idle runner only a few seconds to exit, and Sidekiq has to put these jobs back first.
      STOP_SECONDS = 2

      # Sidekiq 6's options, with some replaced.
      class Options < SimpleDelegator
        def initialize(options, replaced)
          super(options)
          @replaced = replaced
        end

        def [](key)
          @replaced.fetch(key) { super }
        end
      end

      module Manager
        def stop(_deadline)
          super(Process.clock_gettime(Process::CLOCK_MONOTONIC) + STOP_SECONDS)
        end
      end

      @lists = []

      class << self
        def named_after_host?(list)
          HOSTS.any? { |host| list.match?(/(?<![[:alnum:]])#{Regexp.escape(host)}(?![[:alnum:]])/) }
        end

        def claim(lists)
          own = lists.reject { |list| Lists.named?(list) } - @lists
          Sidekiq.logger.info("Drover: Sidekiq itself serves these lists, which are this process's own: #{own.join(", ")}") if own.any?
          @lists += own
        end

        def capsule?(capsule)
          capsule.queues.any? && (capsule.queues - @lists).empty?
        end

        # From Sidekiq 7, the launcher makes a manager for each capsule.
        def prepare_capsules
          options = Server.options
          rest = @lists - options.capsules.values.select { |capsule| capsule?(capsule) }.flat_map(&:queues)
          options.capsule("own-lists") { |capsule| capsule.concurrency, capsule.queues = 1, rest } if rest.any?
          # A capsule keeps its fetcher, so these get Sidekiq's before the class is changed.
          options.capsules.each { |name, capsule| capsule.fetcher unless name == "default" }
        end

        # Before Sidekiq 7, they need a manager beside the launcher's. Returns nil if there are none.
        def manager
          return if @lists.empty?

          fetch = Sidekiq::BasicFetch.new(Options.new(Server.options, queues: @lists, strict: true))
          Sidekiq::Manager.new(Options.new(Server.options, concurrency: 1, fetch: fetch)).extend(Manager)
        end
      end
    end
  end
end
