<?php

// The jobs of the differential test, which the app evaluates in its namespace of jobs.

$boom = 'throw new \Exception("boom");';

dispatch(new Script('plain', 'note("plain " . $this->job->getConnectionName() . " " . $this->job->getQueue() . " " . $_SERVER["argv"][1]);'));
dispatch(new Script('once', $boom));
dispatch(new Script('thrice', $boom, ['tries' => 3]));
dispatch(new Script('error', 'intdiv(1, 0);'));
dispatch(new Script('backoff', "if (\$this->attempts() < 3) $boom", ['tries' => 5, 'backoff' => [0, 1]]));
dispatch(new Script('tomorrow', $boom, ['tries' => 2, 'backoff' => 86400]));
dispatch(new Script('unlimited', "if (\$this->attempts() < 4) $boom", ['tries' => 0]));
dispatch(new Script('exceptions', "if (\$this->attempts() == 2) return \$this->release(); $boom", ['tries' => 9, 'maxExceptions' => 2]));
dispatch(new Script('deadline', "if (\$this->attempts() < 3) $boom", ['tries' => 1, 'retryFor' => 3600]));
dispatch(new Script('until', '', ['retryFor' => -5]));

dispatch(new Script('release', 'if ($this->attempts() == 1) $this->release();', ['tries' => 2]));
dispatch(new Script('late', '$this->release(new \DateInterval("PT1S"));', ['tries' => 2]));
dispatch(new Script('released-far', '$this->release(now()->addDay());'));
dispatch(new Script('released-and-threw', "\$this->release(86400); $boom", ['tries' => 2]));
dispatch(new Script('by-hand', '$this->fail(new \LogicException("no"));', ['tries' => 3]));
dispatch(new Script('no-reason', '$this->fail();'));
dispatch(new Script('deleted', "\$this->delete(); $boom", ['tries' => 3]));
dispatch(new Script('bad-hook', $boom, ['onFailure' => 'throw new \Exception("in the hook");']));

dispatch(new Script('timeout', 'await("never");', ['timeout' => 1, 'tries' => 2]));
dispatch(new Script('fail-on-timeout', 'await("never");', ['timeout' => 1, 'tries' => 2, 'failOnTimeout' => true]));

dispatch(new Script('no-overlap', '', ['middleware' => [new Middleware\WithoutOverlapping('key')]]));
dispatch(new Script('throttled', "if (\$this->attempts() == 1) $boom", ['tries' => 2, 'middleware' => [new Middleware\ThrottlesExceptions()]]));
dispatch(new Unique('unique'));
dispatch(new Unique('unique'));
dispatch(new Unique('unique-failing', $boom));
dispatch(new Encrypted('encrypted'));

Bus::chain([new Script('link-1'), new Script('link-2')])->dispatch();
Bus::chain([new Script('broken-link', $boom), new Script('unreached')])->catch(new \App\Note('chain-catch'))->dispatch();
Bus::batch([new Script('member-1'), new Script('member-2')])->name('good')->then(new \App\Note('then'))->dispatch();
Bus::batch([new Script('bad-member', $boom)])->name('bad')->catch(new \App\Note('catch'))->finally(new \App\Note('finally'))->dispatch();

event('order.placed', '7');
Mail::to('ada@example.com')->queue(new Receipt());
Queue::push(Plain::class . '@forgetToDelete', ['forgotten']);
dispatch(new Script('nested', 'dispatch_sync(new Script("inner")); dispatch(new Script("elsewhere"))->onQueue("other");'));
