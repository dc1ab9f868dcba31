<?php

// Each job sends its payload to the test's director, and obeys the answer.

declare(strict_types=1);

class GoneError extends Exception
{
}

class Refusal extends Exception
{
}

class Planned
{
    public object $job;

    public function perform(): void
    {
        $director = stream_socket_client('tcp://127.0.0.1:' . getenv('DIRECTOR_PORT'));
        stream_set_timeout($director, 3600);
        fwrite($director, getmypid() . ' ' . json_encode($this->job->payload) . "\n");
        switch (trim((string) fgets($director))) {
            case 'succeed':
                return;
            case 'refuse':
                throw new Refusal();
            case 'vanish':
                throw new GoneError();
            case 'exit':
                exit(3);
            case 'kill':
                posix_kill(getmypid(), SIGKILL);
                break;
            case 'fork':
                if (pcntl_fork() === 0) {
                    return;
                }
                pcntl_wait($status);
        }
        throw new RuntimeException('a planned failure');
    }
}

class Patient extends Planned
{
}

class FollowUp extends Planned
{
}
