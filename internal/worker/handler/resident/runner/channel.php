<?php

declare(strict_types=1);

namespace Drover;

/**
 * The line to drover-worker: requests on descriptor 3, replies on descriptor 4.
 * The two sides take turns, so a fork can use it while its parent waits.
 */
final class Channel
{
    /** @var resource */
    private $requests;
    /** @var resource */
    private $replies;

    /** @param resource $requests */
    public function __construct($requests)
    {
        $this->requests = $requests;
        $this->replies = fopen('php://fd/4', 'wb');
    }

    /** @return array<string, mixed>|null A request without its payload, or null once the worker has hung up. */
    public function receive(): ?array
    {
        $header = fgets($this->requests);
        return $header === false ? null : json_decode($header, true);
    }

    /** Reads what follows a request. It comes apart so that no copy outlives its decoding. */
    public function receivePayload(int $bytes): string
    {
        return $bytes > 0 ? stream_get_contents($this->requests, $bytes) : '';
    }

    /** @param array<string, mixed> $fields */
    public function send(string $event, array $fields = []): void
    {
        // The first newline ends whatever a killed fork left half written.
        fwrite($this->replies, "\n" . json_encode(['event' => $event] + $fields, JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
    }
}
