<?php

// Each job sends its payload to the test's director, and obeys the answer. The app loads this as a file of settings.

declare(strict_types=1);

use Illuminate\Contracts\Queue\Job;

class GoneError extends Exception
{
}

class Planned
{
    public function fire(Job $job): void
    {
        $director = stream_socket_client('tcp://127.0.0.1:' . getenv('DIRECTOR_PORT'));
        fwrite($director, getmypid() . ' ' . $job->getRawBody() . "\n");
        // Laravel's alarm is handled only between calls.
        stream_set_timeout($director, 0, 100_000);
        do {
            $order = fgets($director);
        } while ($order === false && !feof($director));
        match (trim((string) $order)) {
            'succeed' => $job->delete(),
            'refuse' => $job->fail(new Exception('a refusal')),
            'vanish' => throw new GoneError(),
            'exit' => exit(3),
            'kill' => posix_kill(getmypid(), SIGKILL),
            default => throw new RuntimeException('a planned failure'),
        };
    }
}

class Patient extends Planned
{
}

class FollowUp extends Planned
{
}

return [];
