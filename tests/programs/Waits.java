// JDK 8+. A thread in each of Java's waits, under each kind of frame. Prints "ready" once all wait.
// Two deadlocks: "lock-a" with "lock-b" on ReentrantLocks, and "notified" with "notifier" on monitors.
// Run it with -Xbatch, so that the warm-up leaves "compiled" and "deoptimised" in compiled code.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

public class Waits {
    interface Task {
        void run() throws Throwable;
    }

    static final class Mailbox {}
    static final class Ledger {}

    static class Shape {
        int sides() {
            return 0;
        }
    }

    static final class SlowToLoad {
        static {
            rest();
        }
    }

    static final Phaser BOTH_HOLD_ONE = new Phaser(2);
    static final Mailbox MAILBOX = new Mailbox();
    static final Ledger LEDGER = new Ledger();
    static volatile Object garbage;

    static Thread start(String name, Thread.State goal, Task task) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Throwable t) {
                t.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        }, new String(name.toCharArray()));
        thread.start();
        while (goal != null && thread.getState() != goal) {
            Thread.sleep(2);
        }
        return thread;
    }

    static void rest() {
        while (true) {
            LockSupport.parkNanos(Long.MAX_VALUE);
        }
    }

    static void pause(long nanos) {
        LockSupport.parkNanos(nanos);
    }

    static void inner(long nanos) {
        pause(nanos); // inner's call
    }

    static int outer(Shape shape, long nanos) {
        inner(nanos); // outer's call
        return shape.sides();
    }

    static void warmThenRest(Shape shape, CountDownLatch warm) {
        for (int i = 0; i < 30_000; i++) {
            outer(shape, i % 1000 == 0 ? 1 : 0);
        }
        warm.countDown();
        outer(shape, Long.MAX_VALUE);
    }

    static int recurse(int depth) {
        if (depth == 0) {
            rest();
        }
        return recurse(depth - 1) + 1;
    }

    static void größe𝒳() {
        rest();
    }

    static void takeBoth(Lock first, Lock second) {
        first.lock();
        BOTH_HOLD_ONE.arriveAndAwaitAdvance();
        second.lock();
    }

    static void waitOn(Object object, long millis) throws InterruptedException {
        synchronized (object) {
            object.wait(millis);
        }
    }

    static void startDeadlocks() throws InterruptedException {
        ReentrantLock a = new ReentrantLock(), b = new ReentrantLock();
        start("lock-a", null, () -> takeBoth(a, b));
        start("lock-b", null, () -> takeBoth(b, a));
        while (!a.hasQueuedThreads() || !b.hasQueuedThreads()) {
            Thread.sleep(2);
        }
        start("notified", Thread.State.WAITING, () -> {
            synchronized (LEDGER) {
                waitOn(MAILBOX, 0);
            }
        });
        start("notifier", Thread.State.BLOCKED, () -> {
            synchronized (MAILBOX) {
                MAILBOX.notify();
                synchronized (LEDGER) {
                    garbage = null;
                }
            }
        });
    }

    static void startHeldUp() throws InterruptedException {
        ReentrantReadWriteLock table = new ReentrantReadWriteLock();
        Lock lock = new ReentrantLock();
        Ledger monitor = new Ledger();
        Thread holder = start("holder", Thread.State.TIMED_WAITING, () -> {
            table.writeLock().lock();
            lock.lock();
            synchronized (monitor) {
                Thread.sleep(Long.MAX_VALUE);
            }
        });
        start("reader", Thread.State.WAITING, () -> table.readLock().lock());
        start("patient", Thread.State.TIMED_WAITING, () -> lock.tryLock(1, TimeUnit.DAYS));
        start("entering", Thread.State.BLOCKED, () -> waitOn(monitor, 0));
        start("joiner", Thread.State.WAITING, holder::join);

        Lock forgotten = new ReentrantLock();
        start("forgetful", Thread.State.TERMINATED, forgotten::lock);
        start("stranded", Thread.State.WAITING, forgotten::lock);
    }

    public static void main(String[] args) throws Throwable {
        final Thread.State resting = Thread.State.TIMED_WAITING;
        startWarm("deoptimised", new Shape());
        // Compiled code took Shape to have no subclass, so loading one invalidates it.
        Shape square = (Shape) Class.forName("Square").getDeclaredConstructor().newInstance();
        startWarm("compiled", square);

        start("waiter", Thread.State.WAITING, () -> waitOn(new Mailbox(), 0));
        start("timed-waiter", resting, () -> waitOn(new Mailbox(), 1_000_000_000));
        start("latched", Thread.State.WAITING, () -> new CountDownLatch(1).await());
        start("deep", resting, () -> recurse(300));
        start("initialiser", resting, () -> new SlowToLoad());
        start("needs-class", null, () -> new SlowToLoad());
        start("reflective", resting, () -> Waits.class.getDeclaredMethod("rest").invoke(null));
        start("handle", resting, () -> {
            MethodType type = MethodType.methodType(void.class);
            MethodHandles.lookup().findStatic(Waits.class, "rest", type).invokeExact();
        });
        start("a name far longer than the kernel keeps: café", resting, Waits::rest);
        start("名前 🧵", resting, Waits::größe𝒳);
        startHeldUp();
        startDeadlocks();

        // Has the collector move all these objects, and reuse the memory that they were in.
        System.gc();
        for (int i = 0; i < 6_000; i++) {
            garbage = new byte[1000];
        }
        System.out.println("ready");
    }

    static void startWarm(String name, Shape shape) throws InterruptedException {
        CountDownLatch warm = new CountDownLatch(1);
        Thread thread = start(name, null, () -> warmThenRest(shape, warm));
        warm.await();
        while (thread.getState() != Thread.State.TIMED_WAITING) {
            Thread.sleep(2);
        }
    }
}

class Square extends Waits.Shape {
    @Override
    int sides() {
        return 4;
    }
}
