// JDK 21+. A virtual thread in each kind of wait. Prints "ready" once all of them wait.
// Three deadlocks: "transfer" with "audit" on locks, "virtual-half" with "platform-half" on locks, and
// "left" with "right" on monitors, which pin both until JDK 24. Run it with -Xbatch and five carriers.
import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class VirtualWaits {
    interface Task {
        void run() throws Exception;
    }

    static final class Mailbox {}

    static final BlockingQueue<Object> KEPT = new LinkedBlockingQueue<>();
    static final BlockingQueue<Thread> STARTED = new LinkedBlockingQueue<>();

    static Thread start(Thread.Builder builder, String name, Task task) {
        Thread thread = builder.name(name).start(() -> {
            try {
                task.run();
            } catch (Exception e) {
                e.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        });
        STARTED.add(thread);
        return thread;
    }

    static Thread start(String name, Task task) {
        return start(Thread.ofVirtual(), name, task);
    }

    static void settle() throws InterruptedException {
        for (Thread thread : STARTED) {
            while (thread.getState() == Thread.State.RUNNABLE) {
                Thread.sleep(5);
            }
        }
    }

    static void takeBoth(Lock first, Lock second, Phaser bothHoldOne) {
        first.lock();
        bothHoldOne.arriveAndAwaitAdvance();
        second.lock();
    }

    static void enterBoth(Object first, Object second, Phaser bothHoldOne) {
        synchronized (first) {
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (second) {
                KEPT.add(second);
            }
        }
    }

    static void lockCycle(String one, Thread.Builder otherKind, String other) {
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        Phaser both = new Phaser(2);
        start(one, () -> takeBoth(a, b, both));
        start(otherKind, other, () -> takeBoth(b, a, both));
    }

    // So many arguments that compiled code passes some on the stack.
    static long descend(int depth, long nanos, long a, long b, long c, long d, long e) {
        if (depth > 0) {
            return descend(depth - 1, nanos, b, c, d, e, a) + 1;
        }
        LockSupport.parkNanos(nanos);
        return a;
    }

    static void startSockets() throws Exception {
        ServerSocket listener = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
        Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort());
        Socket accepted = listener.accept();
        start("client", () -> client.getInputStream().read());
        start("connection", () -> accepted.getInputStream().read());
        start("acceptor", listener::accept);
    }

    public static void main(String[] args) throws Exception {
        start("compiled", () -> {
            for (int i = 3000; i >= 0; i--) {
                descend(20, i == 0 ? Long.MAX_VALUE : i % 500 == 0 ? 1 : 0, 0, 0, 0, 0, 0);
            }
        });
        lockCycle("transfer", Thread.ofVirtual(), "audit");
        lockCycle("virtual-half", Thread.ofPlatform(), "platform-half");
        Object a = new Mailbox(), b = new Mailbox(), c = new Mailbox();
        Phaser both = new Phaser(2);
        start("left", () -> enterBoth(a, b, both));
        start("right", () -> enterBoth(b, a, both));
        start("waiter", () -> {
            synchronized (c) {
                c.wait();
            }
        });
        Thread sleeper = start("sleeper", () -> Thread.sleep(3_600_000));
        start("joiner", sleeper::join);
        start(Thread.ofPlatform(), "platform-joiner", sleeper::join);
        start("consumer", () -> new LinkedBlockingQueue<>().take());
        ExecutorService executor = Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("job").factory());
        Future<?> job = executor.submit(() -> {
            STARTED.add(Thread.currentThread());
            return new LinkedBlockingQueue<>().take();
        });
        start("future", job::get);
        startSockets();
        Lock forgotten = new ReentrantLock();
        Thread.ofVirtual().start(forgotten::lock).join();
        start("stranded", forgotten::lock);
        for (int round = 0; round < 3; round++) {
            settle();
            System.gc();
        }
        System.out.println("ready");
    }
}
