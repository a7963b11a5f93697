// JDK 21 (as a preview) and later: java Callbacks LIBRARY BLIND-LIBRARY, both built from callbacks.c.
// Prints "ready" once three threads sleep in upcalls: "nested", under two of them; "blind", under
// native code that can't be unwound; and "native-born", which native code created.
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Path;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.locks.LockSupport;

public class Callbacks {
    static final Linker LINKER = Linker.nativeLinker();
    static final BlockingQueue<Thread> RESTING = new ArrayBlockingQueue<>(3);
    static String library;

    static void callNative(String path, String function, String callback) {
        try {
            var target = MethodHandles.lookup()
                    .findStatic(Callbacks.class, callback, MethodType.methodType(void.class));
            var stub = LINKER.upcallStub(target, FunctionDescriptor.ofVoid(), Arena.global());
            var symbol = SymbolLookup.libraryLookup(Path.of(path), Arena.global()).find(function);
            LINKER.downcallHandle(symbol.orElseThrow(), FunctionDescriptor.ofVoid(ValueLayout.ADDRESS))
                    .invokeExact(stub);
        } catch (Throwable t) {
            throw new IllegalStateException(t);
        }
    }

    static void rest() {
        RESTING.add(Thread.currentThread());
        while (true) {
            LockSupport.parkNanos(Long.MAX_VALUE);
        }
    }

    static void callAgain() {
        callNative(library, "call_back", "rest");
    }

    static void adopt() {
        Thread.currentThread().setName("native-born");
        rest();
    }

    public static void main(String[] args) throws InterruptedException {
        library = args[0];
        new Thread(() -> callNative(library, "call_back", "callAgain"), "nested").start();
        new Thread(() -> callNative(args[1], "call_back", "rest"), "blind").start();
        callNative(library, "call_back_on_new_thread", "adopt");
        for (int i = 0; i < 3; i++) {
            Thread thread = RESTING.take();
            while (thread.getState() != Thread.State.TIMED_WAITING) {
                Thread.sleep(2);
            }
        }
        System.out.println("ready");
    }
}
