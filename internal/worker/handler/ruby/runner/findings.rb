# frozen_string_literal: true

module Drover
  # Findings collects the ways in which the app would not behave as it does under its own server.
  module Findings
    Finding = Struct.new(:cause, :remedy, :fatal) do
      def to_s
        "#{cause}. #{remedy}"
      end
    end

    @all = []
    @logged = []

    class << self
      attr_reader :all

      def refuse(cause, remedy)
        @all |= [Finding.new(cause, remedy, true)]
      end

      def warn(cause, remedy)
        @all |= [Finding.new(cause, remedy, false)]
      end

      # Logs the new warnings, and stops the boot if anything is fatal.
      def enforce
        fatal, warnings = @all.partition(&:fatal)
        (warnings - @logged).each { |finding| Server.logger&.warn("Drover: #{finding}") }
        @logged = warnings
        raise Refusal, fatal.join("\n") if fatal.any?
      end
    end
  end
end
