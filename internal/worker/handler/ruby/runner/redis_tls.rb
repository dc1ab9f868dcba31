# frozen_string_literal: true

require "openssl"

module Drover
  # RedisTLS turns the Queue's settings for TLS into options that the redis and redis-client gems both take.
  module RedisTLS
    GIVEN = SETTINGS["tls"]
    CERTIFICATE = /-----BEGIN CERTIFICATE.+?END CERTIFICATE-----/m
    # It changes no verdict, and tells the Queue's connections from the app's others.
    MARK = ->(verified, _store) { verified }

    # Neither gem has an option for the name to ask for and to verify.
    module ServerName
      def hostname=(host)
        super(queues? ? GIVEN["serverName"] : host)
      end

      def post_connection_check(host)
        super(queues? ? GIVEN["serverName"] : host)
      end

      private

      def queues?
        context.verify_callback.equal?(MARK)
      end
    end

    class << self
      # The hiredis driver would ignore these.
      def options(own_params)
        {driver: :ruby, ssl_params: (own_params || {}).merge(trust, identity)}
      end

      private

      def trust
        params = {}
        params[:cert_store] = certificates(GIVEN["ca"]).each_with_object(OpenSSL::X509::Store.new) { |cert, store| store.add_cert(cert) } if GIVEN["ca"]
        params[:verify_callback] = MARK if GIVEN["serverName"]
        params.merge!(verify_mode: OpenSSL::SSL::VERIFY_NONE, verify_hostname: false) if GIVEN["skipVerify"]
        params
      end

      def identity
        return {} unless GIVEN["cert"]

        cert, *chain = certificates(GIVEN["cert"])
        {cert: cert, extra_chain_cert: chain, key: OpenSSL::PKey.read(GIVEN["key"])}
      end

      def certificates(pem)
        pem.scan(CERTIFICATE).uniq.map { |text| OpenSSL::X509::Certificate.new(text) }
      end
    end

    OpenSSL::SSL::SSLSocket.prepend(ServerName) if GIVEN["serverName"]
  end
end
