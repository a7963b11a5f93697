// JDK 8+: java Hangs MODE. Hangs in the ways that bug reports tell of, and prints "ready" once it has.
//   results    a thread in each wait for a result, and pools whose jobs wait; none is a deadlock
//   deadlocks  four cycles that the JVM's own detection misses
//   starvation the only thread of a pool waits for a job that is queued behind it
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantReadWriteLock;

public class Hangs {
    interface Task {
        void run() throws Exception;
    }

    static Thread start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                e.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        }, name);
        thread.start();
        return thread;
    }

    static ExecutorService pool(String name) {
        return Executors.newSingleThreadExecutor(worker -> new Thread(worker, name));
    }

    static void settle(String... names) throws InterruptedException {
        for (String name : names) {
            while (Thread.getAllStackTraces().keySet().stream().noneMatch(
                    thread -> thread.getName().equals(name) && thread.getState() != Thread.State.RUNNABLE)) {
                Thread.sleep(10);
            }
        }
    }

    static void results() throws Exception {
        ExecutorService slow = pool("sleeping-job"), clogged = pool("clogged-consumer");
        Future<?> job = slow.submit(() -> {
            Thread.sleep(Long.MAX_VALUE);
            return null;
        });
        BlockingQueue<Object> full = new ArrayBlockingQueue<>(1), empty = new LinkedBlockingQueue<>();
        full.put("");
        clogged.submit(() -> empty.take());
        clogged.submit(() -> empty.add(""));
        slow.shutdown();
        start("future", job::get);
        start("termination", () -> slow.awaitTermination(1, TimeUnit.DAYS));
        start("promise", () -> new CompletableFuture<>().get());
        start("promise-join", () -> new CompletableFuture<>().join());
        start("fork-join", () -> ForkJoinTask.adapt(() -> {}).join());
        start("permit", () -> new Semaphore(0).acquire());
        start("producer", () -> full.put(""));
        start("barrier", () -> new CyclicBarrier(2).await());
        start("phaser", () -> new Phaser(2).arriveAndAwaitAdvance());
        start("latch", () -> new CountDownLatch(1).await());
        start("piped", () -> new PipedOutputStream(new PipedInputStream()).write(new byte[4096]));
        // The child fills a pipe that nobody reads. The other one is not waited for.
        new ProcessBuilder("cat").start();
        Process child = new ProcessBuilder("yes").start();
        start("parent", child::waitFor);
        settle("future", "termination", "promise", "promise-join", "fork-join", "permit", "producer", "barrier",
                "phaser", "latch", "piped", "parent", "sleeping-job", "clogged-consumer");
    }

    static final class Registry {
        static {
            try {
                // A lambda is a method of its class, so no other thread can run it yet.
                pool("needs-registry").submit(() -> {}).get();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
    }

    static void deadlocks() throws Exception {
        start("makes-registry", Registry::new);
        ReentrantReadWriteLock table = new ReentrantReadWriteLock();
        start("upgrader", () -> {
            table.readLock().lock();
            table.writeLock().lock();
        });
        start("submitter", () -> {
            synchronized (table) {
                pool("submitted").submit(() -> {
                    synchronized (table) {
                        return null;
                    }
                }).get();
            }
        });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.exit(1), "hook"));
        start("exiter", () -> System.exit(0));
        settle("makes-registry", "upgrader", "submitter", "submitted", "hook", "exiter");
    }

    static void starvation() throws Exception {
        ExecutorService pool = pool("worker");
        Future<Integer> outer = pool.submit(() -> pool.submit(() -> 1).get());
        settle("worker");
        System.out.println("ready");
        outer.get();
    }

    public static void main(String[] args) throws Exception {
        Hangs.class.getDeclaredMethod(args[0]).invoke(null);
        System.out.println("ready");
    }
}
