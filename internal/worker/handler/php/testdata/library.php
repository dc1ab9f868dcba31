<?php

// An app that uses php-resque. DROVER_TEST_PHP_RESQUE names a file that loads a real copy in place of the stand-in.

declare(strict_types=1);

require_once getenv('DROVER_TEST_PHP_RESQUE') ?: __DIR__ . '/../../../../../examples/php-resque/stand-in/Resque.php';
require_once __DIR__ . '/plain.php';

$namespacedNames = [
    'Resque' => 'Resque\Resque',
    'Resque_Job' => 'Resque\JobHandler',
    'Resque_Redis' => 'Resque\Redis',
    'Resque_Event' => 'Resque\Event',
    'Resque_Worker' => 'Resque\Worker\ResqueWorker',
    'Resque_Failure' => 'Resque\FailureHandler',
    'Resque_Job_DontPerform' => 'Resque\Exceptions\DoNotPerformException',
    'Resque_Job_DirtyExitException' => 'Resque\Exceptions\DirtyExitException',
];
foreach ($namespacedNames as $classic => $namespaced) {
    if (class_exists($namespaced)) {
        class_alias($namespaced, $classic);
    } elseif (getenv('NAMESPACED') && class_exists($classic)) {
        class_alias($classic, $namespaced);
    }
}

foreach (['beforeFirstFork', 'beforeFork', 'afterFork', 'beforePerform', 'afterPerform'] as $event) {
    Resque_Event::listen($event, static function (object $subject) use ($event): void {
        note($event);
        if (($subject->payload['args'][0]['skipIn'] ?? '') === $event) {
            throw new Resque_Job_DontPerform();
        }
        if (($subject->payload['args'][0]['throwIn'] ?? '') === $event) {
            throw new LogicException("from $event");
        }
    });
}

Resque_Event::listen('onFailure', static function (Throwable $error, object $job): void {
    $class = $error instanceof Resque_Job_DirtyExitException ? 'DirtyExit' : get_class($error);
    note("onFailure {$job->payload['class']} $class: {$error->getMessage()}");
});

final class NotingBackend
{
    /** @param array<string, mixed> $payload */
    public function __construct(array $payload, Throwable $error, object $worker, string $queue)
    {
        note("backend {$payload['class']} $queue");
    }
}

if (getenv('OWN_BACKEND')) {
    class_exists('Resque_Failure') || require_once dirname((new ReflectionClass('Resque'))->getFileName()) . '/Resque/Failure.php';
    Resque_Failure::setBackend('NotingBackend');
}

final class Enqueues extends Job
{
    public function perform(): void
    {
        Resque::enqueue('later', 'Steps', ['from' => 'a job']);
    }
}
