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

    /** @return array<string, mixed>|null Null once the worker has hung up. */
    public function receive(): ?array
    {
        $header = fgets($this->requests);
        if ($header === false) {
            return null;
        }
        $request = json_decode($header, true);
        $request['payload'] = $request['bytes'] > 0 ? stream_get_contents($this->requests, $request['bytes']) : '';
        return $request;
    }

    /** @param array<string, mixed> $fields */
    public function send(string $event, array $fields = []): void
    {
        // The first newline ends whatever a killed fork left half written.
        fwrite($this->replies, "\n" . json_encode(['event' => $event] + $fields, JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
    }
}
