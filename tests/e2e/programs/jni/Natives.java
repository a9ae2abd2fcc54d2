import jcuda.nvrtc.JNvrtc;
import jcuda.nvrtc.nvrtcProgram;

/** Loads the natives of the classes that are named, and compiles a kernel. */
public class Natives {
    public static void main(String[] classes) throws ReflectiveOperationException {
        for (String name : classes) {
            Class<?> loaded = Class.forName(name);
            loaded.getMethod("initialize").invoke(null);
            // Not every run has JCudnn's jar, so it is reached by reflection.
            if (name.endsWith("JCudnn")) {
                System.out.println("cudnn " + (long) loaded.getMethod("cudnnGetVersion").invoke(null) / 100);
            }
        }

        JNvrtc.setExceptionsEnabled(true);
        nvrtcProgram program = new nvrtcProgram();
        JNvrtc.nvrtcCreateProgram(program, "__global__ void twice(float* x) { *x *= 2; }", null, 0, null, null);
        JNvrtc.nvrtcCompileProgram(program, 0, null);
        String[] ptx = new String[1];
        JNvrtc.nvrtcGetPTX(program, ptx);
        System.out.println("compiled: " + ptx[0].contains(".entry"));
    }
}
