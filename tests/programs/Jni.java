// JDK 17+: java Jni LIBRARY [DAMAGE], the library built from jni.c. Prints "ready" once "callback"
// sleeps in Java code under a native method, and "in-native" sleeps in a native method.
// DAMAGE then has the JVM spoil its own structures: see jni.c.
import java.util.concurrent.locks.LockSupport;

public class Jni {
    static volatile boolean inNative;

    static native void callBack();
    static native void sleepInNative();
    static native void damage(String what);

    static void rest() {
        while (true) {
            LockSupport.parkNanos(Long.MAX_VALUE);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        System.load(args[0]);
        Thread callback = new Thread(Jni::callBack, "callback");
        callback.start();
        new Thread(Jni::sleepInNative, "in-native").start();
        while (!inNative || callback.getState() != Thread.State.TIMED_WAITING) {
            Thread.sleep(2);
        }
        if (args.length > 1) {
            damage(args[1]);
        }
        System.out.println("ready");
    }
}
