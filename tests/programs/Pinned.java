// JDK 21+, with one carrier. "pinned" keeps the carrier while it waits for a lock, whose holder is
// ready to go on but needs that carrier. Prints "ready" once it is so.
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class Pinned {
    static final ReentrantLock LOCK = new ReentrantLock();

    // A class's initialiser pins its thread in every release.
    static final class Settings {
        static {
            LOCK.lock();
        }
    }

    public static void main(String[] args) throws Exception {
        Thread holder = Thread.ofVirtual().name("holder").start(() -> {
            LOCK.lock();
            LockSupport.park();
            LOCK.unlock();
        });
        while (!LOCK.isLocked() || holder.getState() != Thread.State.WAITING) {
            Thread.sleep(5);
        }
        Thread.ofVirtual().name("pinned").start(Settings::new);
        while (!LOCK.hasQueuedThreads()) {
            Thread.sleep(5);
        }
        LockSupport.unpark(holder);
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
