<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Contracts\Foundation\Application;

final class Transactions
{
    /** Rolls back what a failed job has left open, so that what is written about its failure is kept. */
    public static function abandon(Application $app): void
    {
        foreach ($app->resolved('db') ? $app['db']->getConnections() : [] as $connection) {
            if (method_exists($connection, 'transactionLevel') && $connection->transactionLevel() > 0) {
                $connection->rollBack(0);
            }
        }
    }
}
