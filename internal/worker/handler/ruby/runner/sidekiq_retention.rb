# frozen_string_literal: true

module Drover
  module Server
    # Retention tells the limits that the app sets on the dead set from Sidekiq's
    # defaults, even where they are equal. While the app loads, the defaults can be read but are not stored.
    module Retention
      OPTIONS = {deadJobs: :dead_max_jobs, deadSeconds: :dead_timeout_in_seconds}.freeze
      # Stands for Float::INFINITY, in jobs or in seconds.
      ENDLESS = (1 << 31) - 1

      class << self
        def hide_defaults
          @defaults = OPTIONS.values.map { |name| [name, stored.delete(name)] }.to_h
          stored.default_proc = proc { |_, name| @defaults[name] }
        end

        # Returns the app's limits, with zero for none, and puts the defaults back.
        def chosen
          limits = OPTIONS.transform_values { |name| [stored.fetch(name, 0).to_f, ENDLESS].min.to_i }
          @defaults.each { |name, value| stored[name] = stored.fetch(name, value) }
          stored.default_proc = nil
          limits
        end

        private

        # The Hash behind the options.
        def stored
          options = Server.options
          options.is_a?(Hash) ? options : options.instance_variable_get(CAPSULES ? :@options : :@config)
        end
      end
    end
  end
end
