// "first" holds LOCK until the file "go" appears. Then the collector moves LOCK, and it passes to one
// of "second" and "third", while the other sleeps on. "apart" waits for another object of its class.
import java.io.File;

public class Handover {
    static final Object LOCK = new Object(), OTHER = new Object();
    static volatile boolean taken;

    static void pause(long ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void holdFirst() {
        taken = true;
        while (!new File("go").exists()) {
            pause(20);
        }
        System.gc();
        pause(300);
    }

    static void afterwards() {
        pause(Long.MAX_VALUE);
    }

    static void holdNext() {
        pause(500);
        System.out.println("passed");
        pause(Long.MAX_VALUE);
    }

    static void takeFirst() {
        synchronized (LOCK) {
            holdFirst();
        }
        afterwards();
    }

    static void takeNext() {
        synchronized (LOCK) {
            holdNext();
        }
    }

    static void takeOther() {
        synchronized (OTHER) {
            pause(Long.MAX_VALUE);
        }
    }

    static void startBlocked(Runnable job, String name) {
        Thread thread = new Thread(job, name);
        thread.start();
        while (thread.getState() != Thread.State.BLOCKED) {
            pause(5);
        }
    }

    public static void main(String[] args) {
        new Thread(Handover::takeFirst, "first").start();
        while (!taken) {
            pause(5);
        }
        startBlocked(Handover::takeNext, "second");
        startBlocked(Handover::takeNext, "third");
        synchronized (OTHER) {
            startBlocked(Handover::takeOther, "apart");
            System.out.println("ready");
            pause(Long.MAX_VALUE);
        }
    }
}
